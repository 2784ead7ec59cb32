"""A dataset's steps as torch tensors."""

from typing import Any

from simdeck.envs.sc2.features.schema import Array
from simdeck.envs.sc2.replays.steps import ReplaySteps
from simdeck.libraries import TORCH

TORCH.require("ReplayDataset")

import torch  # noqa: E402
from torch.utils.data import Dataset  # noqa: E402


class ReplayDataset(ReplaySteps, Dataset):  # type: ignore[misc]
    """`ReplaySteps` for a `DataLoader`. Every item has the same shapes, so the default collation serves.

    >>> loader = torch.utils.data.DataLoader(ReplayDataset("terran"), batch_size=32)  # doctest: +SKIP
    """

    def _leaf(self, array: Array) -> Any:
        return torch.from_numpy(array)
