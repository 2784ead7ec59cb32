"""Counts a game's own return, whatever wrappers do to its rewards and episodes.

The first wrapper that may change rewards puts their running total in `info["raw_return"]`. A total,
unlike a step's reward, survives any wrapper that merges steps. `episodic_life` marks an end that is
not the game's with `info["life_lost"]`, and the reset after it with `info["continued"]`.
"""

import numpy as np

from simdeck.core.info_keys import CONTINUED, RAW_RETURN
from simdeck.core.rows import BatchStep, Indices, rows_of_envs


class Returns:
    """Each row's raw return and steps in its current game."""

    def __init__(self, env_count: int, width: int) -> None:
        self.raw = np.zeros(env_count * width)
        self.steps = np.zeros(env_count * width, np.int64)
        self._before_start = np.zeros(env_count * width)
        self._width = width

    def start(self, first: BatchStep) -> Indices:
        """Count a reset. Returns the rows whose game is new, with those of agents that have yet to join."""
        continued = first.infos.flags(CONTINUED)
        new = slice(None) if continued is None else ~continued
        rows = first.rows[new]
        if self._width > 1:
            rows = rows_of_envs(np.unique(rows // self._width), self._width)
        self.raw[rows] = self.steps[rows] = self._before_start[rows] = 0
        if RAW_RETURN in first.infos:  # Earned inside `noop_reset`.
            self._before_start[first.rows[new]] = first.infos[RAW_RETURN][new]
        return rows

    def add(self, step: BatchStep) -> None:
        rows = step.rows
        self.steps[rows] += 1
        if RAW_RETURN in step.infos:
            reported = step.infos[RAW_RETURN] - self._before_start[rows]
            self.raw[rows] = np.where(step.infos.has(RAW_RETURN), reported, self.raw[rows] + step.rewards)
        else:
            self.raw[rows] += step.rewards
