"""The user's `reward`, `cost` and `features`, as functions of a game's variables."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from simdeck.envs.nes.game import Game
from simdeck.envs.nes.options import NesOptions
from simdeck.envs.nes.rules import largest_value
from simdeck.user_functions import UserFunctions, UserResults


class OwnFunctions:
    """Calls them after a step, with a row for each frame that any console played. False if there are none."""

    def __init__(self, options: NesOptions, game: Game) -> None:
        self._row = np.dtype(
            [(name, "i8" if largest_value(each) < 2**63 else "u8") for name, each in game.variables.items()]
        )
        example = np.ones(1, self._row)
        self._amounts = UserFunctions(dict, example, reward=options.reward, cost=options.cost)
        self.features = UserFunctions(dict, example, features=options.features)
        self._any = bool(self._amounts or self.features)

    def __bool__(self) -> bool:
        return self._any

    def first_features(self, values: NDArray[Any]) -> NDArray[np.float32] | None:
        """The features of the consoles that start with these rows of values."""
        return self.features.features(self._table(values), range(len(values))) if self.features else None

    def step(self, history: NDArray[Any], played: NDArray[np.int64], max_pool: bool) -> UserResults:
        """Each console's summed reward and cost, and its last features.

        Args:
            history: By console, the variables before the step and after each of its frames.
            played: How many frames each console played.
            max_pool: Whether the features are the maximum of the last two frames', as the observation is.
        """
        count, depth, width = history.shape
        table = self._table(history.reshape(count * depth, width))
        frames = np.flatnonzero(np.arange(depth) < played[:, None])
        by_frame = self._amounts.step(table, table[1:], frames)[:2]
        rewards, costs = (None if each is None else np.bincount(frames // depth, each) for each in by_frame)
        if not self.features:
            return UserResults(rewards, costs, None)  # type: ignore[arg-type]
        last = np.arange(count) * depth + played
        features: Any = self.features.features(table, last)
        if max_pool:
            features = np.maximum(features, self.features.features(table, last - (played > 1)))  # type: ignore[arg-type]
        return UserResults(rewards, costs, features)  # type: ignore[arg-type]

    def warn_if_plain(self) -> None:
        self._amounts.warn_if_plain()
        self.features.warn_if_plain()

    def _table(self, values: NDArray[Any]) -> NDArray[Any]:
        table = np.empty(len(values), self._row)
        for name, column in zip(self._row.names or (), values.T, strict=True):
            table[name] = column
        return table
