"""A replay buffer in a checkpoint, as plain arrays. Only `--resume` reads it."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

RESUME_ONLY = "resume"
"""The subfolder of a checkpoint that is deleted once there is a newer checkpoint."""


def save_arrays(checkpoint: Path, arrays: Iterable[tuple[str, NDArray[Any]]]) -> None:
    (checkpoint / RESUME_ONLY).mkdir(exist_ok=True)
    for name, array in arrays:
        np.save(checkpoint / RESUME_ONLY / f"{name}.npy", array, allow_pickle=False)


def load_arrays(checkpoint: Path) -> dict[str, NDArray[Any]]:
    """Mapped, so that they take no memory beside the buffer's. Empty if the checkpoint has none."""
    return {path.stem: np.load(path, mmap_mode="r") for path in (checkpoint / RESUME_ONLY).glob("*.npy")}
