"""Steps and resets a pool's envs, whose results land in one table. Vector envs and runs are built on it."""

import logging
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from simdeck.core.batch import OptionsByEnv, Seeds
from simdeck.core.info_keys import RESTART_CAUSE, RESTARTED
from simdeck.core.infos import DictInfos, gathered
from simdeck.core.rows import BatchStep, Indices, rows_of_envs
from simdeck.core.spaces import Tree
from simdeck.vector.actions import deal_actions
from simdeck.workers.buffers.layout import common_layout
from simdeck.workers.buffers.table import Table
from simdeck.workers.pool import Pool
from simdeck.workers.protocol import Description, Failure, Interrupted, Request, Written
from simdeck.workers.table_writer import Given
from simdeck.wrappers.moments import SharedMoments

_log = logging.getLogger("simdeck.vector")


class Stepper:
    """Sends each host one request for the envs that it is to step or reset, and collects the answers.

    An env that was lost is answered for here: its step is `truncated`, with `restarted` in its info.

    Args:
        pool: It must be `batched`.
        for_playing: Each env then keeps its own statistics, so that an episode depends on no other, and the
            agents of an env may have different spaces. The caller tells the pool of finished games.
    """

    def __init__(self, pool: Pool, *, for_playing: bool = False) -> None:
        self.pool = pool
        self.layout = layout = common_layout(pool.descriptions, mixed_agents=for_playing)
        self.width = len(layout.agents)
        """How many rows an env has."""
        self.all_envs = list(range(layout.env_count))
        self.all_rows = np.arange(layout.env_count * self.width)
        trees = Tree(layout.observation_space), Tree(layout.action_space)
        memory = pool.memory if all(tree.arrays_only for tree in trees) else None
        self.table = Table(layout, memory)
        is_plain = trees[1].arrays_only and not trees[1].nested
        self._plain_actions = (trees[1].dtypes[0], self.table.actions[0].shape) if is_plain else None
        self.hosts_write_table = pool.in_process or memory is not None
        pool.share(layout, self.table if pool.in_process else memory)
        self.page = 0
        """Where observations are being written."""
        self._earlier_page = 0
        self.live = np.full(layout.env_count * self.width, not layout.multi_agent)
        """The rows of multi-agent envs that act next. A worker can die between writing and answering."""
        self._took_part = self.live.copy()
        self.statistics = None if for_playing else SharedMoments()
        self._eager = False
        self.errors: list[Exception] = []
        """Those that envs have raised, until `raise_errors`."""
        self.cut_short: set[int] = set()
        """The envs that were lost in mid-episode. Whoever needs to know takes them out."""
        self._for_playing = for_playing
        self._states: Any = None
        self._consecutive = all(envs[-1] - envs[0] == len(envs) - 1 for envs in pool.shares)
        self._named: set[tuple[str, ...]] = set()
        self.batched = True
        """Whether each host steps its envs in one call of their engine."""
        self.normalizes = False
        self.take_note_of(pool.descriptions)

    def take_note_of(self, descriptions: Sequence[Description]) -> None:
        """Learn how the envs are built, and say once what keeps them from their engine's batch."""
        self.batched = all(each.batchable for each in descriptions)
        self.normalizes |= any(each.normalizes for each in descriptions)
        for names in {each.unbatched_by for each in descriptions if each.unbatched_by} - self._named:
            self._named.add(names)
            if len(self.all_envs) > 1:
                _log.warning(
                    "Because of %s, the envs are stepped one by one, and not in their engine's batch. "
                    "On a quick engine that takes several times as long. "
                    "A simdeck.wrappers.BatchWrapper keeps the batch.",
                    " and ".join(names),
                )

    def rows_of(self, envs: Sequence[int]) -> Indices:
        return self.all_rows if envs is self.all_envs else rows_of_envs(np.array(envs, np.intp), self.width)

    def reset(self, envs: list[int], seeds: Seeds, options: OptionsByEnv, *, eager: bool = False) -> None:
        """Start resetting these envs, which are in ascending order. With `eager`, none waits for another."""
        arguments = seeds, options, self.page, self.statistics and self.statistics.current
        self._eager = eager
        self.pool.submit(
            [(own, "reset_rows", arguments) for own in self._by_request(envs, eager)], eager=eager
        )

    def deal(self, envs: list[int], actions: Any) -> Given:
        """Put the actions of these envs, which may be in any order, in the table."""
        if (
            envs is self.all_envs
            and type(actions) is np.ndarray
            and (actions.dtype, actions.shape) == self._plain_actions
        ):
            self.table.actions[0][...] = actions
            return None
        rows = slice(None) if envs is self.all_envs else self.rows_of(envs)
        return deal_actions(self.table, actions, rows, batched=self.batched)

    def step(self, envs: list[int], given: Given, ended: list[int], *, eager: bool = False) -> None:
        """Start a step with the actions that `deal` has put in the table, or has returned.

        The envs that have `ended` are reset, in the same messages.
        """
        shared = self.statistics and self.statistics.current
        requests: list[Request] = []
        if ended:
            requests += [
                (own, "reset_rows", ({}, {}, self.page, shared)) for own in self._by_request(ended, eager)
            ]
        for own in self._by_request(envs, eager):
            sent = None
            if not self.hosts_write_table and not given:
                sent = (rows := self.rows_of(own)), [column[rows] for column in self.table.actions]
            requests.append(
                (own, "step_rows", (self.page, shared, given and {env: given[env] for env in own}, sent))
            )
        self._eager = eager
        self.pool.submit(requests, eager=eager)

    def collect(self) -> list[Written]:
        """Wait for some envs to finish. An env's error is kept for `raise_errors`."""
        finished = []
        for envs, result in self.pool.collect():
            if type(result) is Failure:
                self.errors.append(result.error)
                self._keep_last_observations(self.rows_of(envs))
                continue
            written = self._truncated(envs) if type(result) is Interrupted else self.taken(result)
            if self.pool.restarted and (written.is_reset or written is not result):
                self._mark_restarts(written)
            finished.append(written)
        if self.statistics and self.statistics.waiting and (self._eager or not self.pool.awaited):
            self.statistics.add_waiting()
        return finished

    def raise_errors(self) -> None:
        """Raise the first error that an env has had since this was last called."""
        if self.errors:
            errors, self.errors = self.errors, []
            raise errors[0]

    def results(self, finished: Sequence[Written]) -> BatchStep:
        """What these resets, or these steps, gave the agents that took part.

        If those are all of them, the observations are the table's own.
        """
        table, parts = self.table, [part for each in finished for part in each.infos]
        if sum(len(each.envs) for each in finished) == len(self.all_envs):
            rows = self.all_rows
        else:
            rows = self.rows_of(envs_of(finished))
            parts = [(rows.searchsorted(at), part) for at, part in parts]
        infos = gathered(len(rows), parts)
        if self.layout.multi_agent and not (took_part := self._took_part[rows]).all():
            rows, infos = rows[took_part], infos.take(took_part.nonzero()[0])
        observations = self.observations(rows)
        if finished[0].is_reset:
            return BatchStep.first(rows, observations, infos)
        ends = table.terminated[rows], table.truncated[rows]
        return BatchStep(rows, observations, table.rewards[rows], *ends, infos)

    def observations(self, rows: Indices) -> Any:
        """The latest of these rows: the table's own if they are all of them, and otherwise a copy."""
        columns = self.table.pages[self.page]
        if len(rows) < len(self.all_rows):
            columns = [column[rows] for column in columns]
        return self.table.observation_tree.unflatten(columns)

    def states(self) -> Any:
        """The global state, with a row for each env. One that was lost has the last that was asked of it."""
        for parts in self.pool.ask([(envs, "states", ()) for envs in self.pool.shares]):
            for envs, states in parts:
                if self._states is None:
                    self._states = np.zeros((len(self.all_envs), *states.shape[1:]), states.dtype)
                self._states[envs] = states
        return None if self._states is None else self._states.copy()

    def turn_to(self, page: int) -> None:
        """Every env is about to be stepped or reset, into this page."""
        self._earlier_page, self.page = self.page, page

    def settle(self, *, was_lent: bool) -> None:
        """Bring all observations to page 0, where some envs can move on while others stay."""
        self.table.copy_rows(self.page, 0, slice(None))
        if was_lent and not self.batched:  # The caller may have written to it.
            self.pool.ask_all("repeat_rows", 0)
        self._earlier_page = self.page = 0

    def discard(self) -> None:
        """Drop the results of the steps that are under way."""
        self.pool.drain()
        self.errors = []
        if self.statistics:
            self.statistics.waiting = []

    def _by_request(self, envs: list[int], eager: bool) -> Iterable[list[int]]:
        shares = self.pool.shares
        if eager and not self.batched:
            return [[env] for env in envs]
        if envs is self.all_envs:
            return shares
        if self._consecutive:
            return filter(
                None, [envs[bisect_left(envs, own[0]) : bisect_right(envs, own[-1])] for own in shares]
            )
        return filter(None, [sorted(set(own).intersection(envs)) for own in shares])

    def taken(self, written: Written) -> Written:
        """Bring the table and the statistics up to date with a host's answer, and return it."""
        table = self.table
        if written.columns is not None:
            rows = self.rows_of(written.envs)
            for column, values in zip(
                table.written_by(self.page, is_reset=written.is_reset), written.columns, strict=True
            ):
                column[rows] = values
        if self.layout.multi_agent:
            rows = self.rows_of(written.envs)
            live = table.live[rows]
            ended = False if written.is_reset else table.terminated[rows] | table.truncated[rows]
            self._took_part[rows], self.live[rows] = live | ended, live
        if written.ended and not self._for_playing:
            self.pool.finish_episode(*written.ended)
        if written.samples and self.statistics:
            self.statistics.waiting += written.samples
        return written

    def _truncated(self, envs: list[int]) -> Written:
        table, rows = self.table, self.rows_of(envs)
        self.cut_short.update(envs)
        self._keep_last_observations(rows)
        table.rewards[rows] = table.terminated[rows] = 0
        table.truncated[rows] = self._took_part[rows] = self.live[rows]
        self.live[rows] = not self.layout.multi_agent
        return Written(False, envs, envs, [], [])

    def _keep_last_observations(self, rows: Indices) -> None:
        self.table.copy_rows(self._earlier_page, self.page, rows)

    def _mark_restarts(self, written: Written) -> None:
        for env in self.pool.restarted.keys() & written.envs:
            self.cut_short.add(env)
            restart: Mapping[str, Any] = {RESTARTED: True, RESTART_CAUSE: self.pool.restarted.pop(env)}
            written.infos.append((self.rows_of([env]), DictInfos([dict(restart)] * self.width)))


def envs_of(finished: Sequence[Written]) -> list[int]:
    """The envs of these answers, in ascending order."""
    return sorted([env for each in finished for env in each.envs])
