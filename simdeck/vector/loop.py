"""The episode loop: step some envs, tell the watchers, and reset those that ended.

A vector env, and so training, runs on it, and so do runs and evaluations.
"""

from collections.abc import Callable, Sequence

from simdeck.core.batch import OptionsByEnv, Seeds
from simdeck.core.infos import Infos
from simdeck.vector.stepper import Stepper
from simdeck.workers.batches import Group
from simdeck.workers.protocol import Written
from simdeck.workers.table_writer import Given

Watcher = Callable[[Sequence[Written]], None]
"""Is told of some steps, or of some resets, while their results are in the table."""
Starts = Callable[[list[int]], tuple[list[int], Seeds, OptionsByEnv]]
"""Given the envs that ended, says which of them begin another episode, and how."""


class EpisodeLoop:
    """Keeps track of which envs are under way, which have ended, and which are ready for an action.

    Args:
        stepper: The envs.
        resets_at_once: Whether an env that ends is reset before it is ready, or else at its next step.
        starts: By default every env that ended is reset, with no seed or options.
    """

    def __init__(
        self, stepper: Stepper, *, resets_at_once: bool, starts: Starts = lambda envs: (envs, {}, {})
    ) -> None:
        self.stepper = stepper
        self.watchers: list[Watcher] = []
        self.over: set[int] = set()
        """Whose episode has ended, with no reset since. A watcher may add an env that it was told of."""
        self.ready: list[int] = []
        """The envs whose step is complete, in the order that they finished."""
        self._resets_at_once = resets_at_once
        self._starts = starts
        self._eager = False
        self._due: list[int] = []

    def discard(self) -> None:
        """Drop the results of the steps that are under way."""
        self.stepper.discard()
        self.ready, self._due = [], []

    def reset(self, envs: list[int], seeds: Seeds, options: OptionsByEnv, *, eager: bool = False) -> None:
        """Start resetting these envs, which are in ascending order. With `eager`, none waits for another."""
        self._eager = eager
        self.stepper.reset(envs, seeds, options, eager=eager)

    def step(self, envs: list[int], given: Given, *, eager: bool) -> None:
        """Start a step of these envs, or a reset of those that had ended. `given` is from `Stepper.deal`."""
        stepper, self._eager, ended = self.stepper, eager, []
        if self.over and (ended := sorted(self.over.intersection(envs))):
            table, rows = stepper.table, stepper.rows_of(ended)
            table.rewards[rows] = table.terminated[rows] = table.truncated[rows] = 0
            envs = sorted(set(envs) - self.over)
        stepper.step(envs, given, ended, eager=eager)

    def step_here(self, group: Group) -> Infos | None:
        """Step a batch that is in this process, without the messages that cost more than a quick env's step.

        Returns the infos if that is all. After an ending or an error it returns None, and `wait` goes on.
        """
        stepper, self._eager = self.stepper, False
        statistics = stepper.statistics if stepper.normalizes else None
        try:
            if statistics:
                group.follow_shared(statistics.current)
            rows, infos, ended = group.step(stepper.table, stepper.page, stepper.all_envs)
        except Exception as error:
            stepper.pool.submit([(stepper.all_envs, "fail_rows", (error,))])
            return None
        if statistics:
            statistics.waiting += group.take_samples()
            statistics.add_waiting()
        if not ended:
            return infos
        self._take([stepper.taken(Written(False, stepper.all_envs, ended, [(rows, infos)], []))])
        self.reset_ended()
        return None

    def wait(self, count: int) -> None:
        """Until that many envs are ready. An env's error is raised once the others have finished."""
        stepper = self.stepper
        while stepper.pool.awaited and (len(self.ready) < count or stepper.errors):
            self.collect()
            if self._due:
                self.reset_ended()
        if stepper.errors:
            stepper.raise_errors()

    def collect(self) -> None:
        """Wait for some envs or, in lock step, for all: the resets then all see the same statistics."""
        stepper = self.stepper
        finished = stepper.collect()
        while stepper.pool.awaited and not self._eager:
            finished += stepper.collect()
        if len(finished) == 1:
            self._take(finished)
            return
        for is_reset in (False, True):
            if alike := [each for each in finished if each.is_reset is is_reset]:
                self._take(alike)

    def reset_ended(self) -> None:
        """Start the resets that `collect` has found to be due."""
        if self._due:
            due, self._due = sorted(self._due), []
            self.stepper.reset(*self._starts(due), eager=self._eager)

    def _take(self, finished: list[Written]) -> None:
        over = self.over
        for written in finished:
            if written.is_reset:
                over.difference_update(written.envs)
            elif written.ended:
                over.update(written.ended)
        for watch in self.watchers:
            watch(finished)
        for written in finished:
            if over and self._resets_at_once:
                self._due += over.intersection(written.envs)
                self.ready += sorted(set(written.envs) - over)
            else:
                self.ready += written.envs
