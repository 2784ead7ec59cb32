"""What an episode is to a policy, in training and in play: a seat's trip, a life, or else a whole game."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from simdeck.core.batch import Mask
from simdeck.core.info_keys import SEAT_WAITING, TIMED_OUT, TRIP_ENDED
from simdeck.core.measures import Measure, MeasureTotals
from simdeck.core.returns import Returns
from simdeck.core.rows import BatchStep, Indices, rows_of_envs


class Beginnings:
    """Tells which rows of a step begin anew: an agent that has just joined, or a seat with a new car."""

    def __init__(self, row_count: int, multi_agent: bool) -> None:
        self.running = np.zeros(row_count, np.bool_)
        """The rows that are there, and not between trips."""
        self._multi_agent = multi_agent

    def reset(self, all_rows: Indices, first: BatchStep) -> None:
        """Note a reset of the envs that have `all_rows`, whether or not each agent is there yet."""
        waiting = first.infos.flags(SEAT_WAITING)
        self.running[all_rows] = False
        self.running[first.rows] = True if waiting is None else ~waiting

    def among(self, step: BatchStep) -> Mask | None:
        """Whose observation in this step is their first; None if that cannot happen in this env."""
        waiting = step.infos.flags(SEAT_WAITING)
        if waiting is None and not self._multi_agent and TRIP_ENDED not in step.infos:
            return None
        begins = ~self.running[step.rows]
        if (ended := step.infos.flags(TRIP_ENDED)) is not None:
            begins |= ended
        self.running[step.rows] = True if waiting is None else ~waiting
        return begins if waiting is None else begins & ~waiting

    def of(self, step: BatchStep) -> Indices | None:
        """As `among`, as the numbers of the rows; None if there are none."""
        begins = self.among(step)
        return step.rows[begins] if begins is not None and begins.any() else None


@dataclass(slots=True)
class Progress:
    """How a step or a reset moved the episodes of its rows on. Each array has an entry for each of those."""

    acted: Mask
    """False at a reset, and for an agent that has only just joined or was between trips."""
    terminated: Mask
    truncated: Mask
    """A time limit, a trip that timed out or a lost worker."""
    began: Mask
    """Whose next action is the first of an episode."""


class Episodes:
    """Follows each row's episodes, and the raw return and measures of the game that they are part of."""

    def __init__(
        self, env_count: int, width: int, measures: Mapping[str, Measure], *, multi_agent: bool
    ) -> None:
        self.returns = Returns(env_count, width)
        self.measures = MeasureTotals(measures, env_count * width)
        self._width = width
        self._beginnings = Beginnings(env_count * width, multi_agent)
        self.acting = self._beginnings.running
        """The rows whose next action counts, unless their env's episode is over."""

    def start(self, envs: Sequence[int], first: BatchStep) -> Progress:
        """Count a reset of these envs."""
        self.measures.restart(self.returns.start(first))
        self._beginnings.reset(rows_of_envs(np.array(envs, np.intp), self._width), first)
        return Progress(first.terminated, first.terminated, first.truncated, self.acting[first.rows])

    def add(self, step: BatchStep) -> Progress:
        """Count a step."""
        self.returns.add(step)
        self.measures.add(step)
        acted, terminated, truncated = self.acting[step.rows], step.terminated, step.truncated
        if (began := self._beginnings.among(step)) is None:
            return Progress(acted, terminated, truncated, ~acted)
        done = step.done
        self.acting[step.rows[done]] = False
        if (ended := step.infos.flags(TRIP_ENDED)) is not None:
            timed_out = step.infos.flags(TIMED_OUT)
            if timed_out is not None:
                terminated, truncated = np.where(ended, ~timed_out, terminated), truncated | ended & timed_out
            else:
                terminated = terminated | ended
        return Progress(acted, terminated, truncated, began & ~done)
