"""A dataset's steps as numpy arrays."""

import operator
from bisect import bisect_right
from itertools import accumulate
from pathlib import Path
from typing import Any

import numpy as np

from simdeck.envs.sc2.features.schema import Array
from simdeck.envs.sc2.replays.folder import DatasetFolder
from simdeck.errors import ConfigError


class ReplaySteps:
    """The steps of a dataset, by index. Each is laid out as `fake_step_data()` is, and read on demand.

    With `sequence_length`, an item is that many consecutive steps of one game, stacked, and has `first`:
    whether it begins the game. A game's last item is padded with steps whose masks are all false.

    >>> steps = ReplaySteps("terran")  # doctest: +SKIP
    >>> steps[0]["action_info"]["action_type"]  # doctest: +SKIP
    array(302)
    """

    def __init__(self, folder: str | Path, sequence_length: int | None = None) -> None:
        if sequence_length is not None and operator.index(sequence_length) < 1:
            raise ConfigError(f"sequence_length should be at least 1, not {sequence_length}")
        self._folder = DatasetFolder(Path(folder).expanduser().absolute())
        self._sequence_length = sequence_length
        self.games = self._folder.games()
        """For each side of a replay, in the order of the steps: its replay, player, result and so on."""
        length = sequence_length or 1
        self._starts = [0, *accumulate((game["steps"] + length - 1) // length for game in self.games)]

    def __len__(self) -> int:
        return self._starts[-1]

    def __getitem__(self, index: int) -> dict[str, Any]:
        if not -len(self) <= operator.index(index) < len(self):
            raise IndexError(f"there is no item {index} among {len(self)}")
        index = int(index) % len(self)
        which = bisect_right(self._starts, index) - 1
        game, length = self.games[which], self._sequence_length or 1
        first = (index - self._starts[which]) * length
        records = self._folder.read(game, first, min(length, game["steps"] - first))
        if self._sequence_length is None:
            return self._unpack(records.reshape(()))
        if len(records) < length:
            padding = np.zeros(length - len(records), records.dtype)
            padding["entity_num"] = 1  # DI-star's model divides by it.
            records = np.concatenate([records, padding])
        return self._unpack(records) | {"first": self._leaf(np.array(first == 0))}

    def _unpack(self, records: Array) -> dict[str, Any]:
        parts = {name: records[name] for name in records.dtype.names or ()}
        return {
            name: self._unpack(part) if part.dtype.names else self._leaf(part.copy())
            for name, part in parts.items()
        }

    def _leaf(self, array: Array) -> Any:
        return array
