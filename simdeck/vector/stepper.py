"""Turns a pool's answers into a vector env's rows: steps, autoresets and restarts."""

from collections.abc import Sequence
from typing import Any

from gymnasium.vector import AutoresetMode

from simdeck.core.info_keys import FINAL_INFO, FINAL_OBS, RESTART_CAUSE, RESTARTED
from simdeck.core.spaces import Tree
from simdeck.core.step import ResetOptions
from simdeck.vector.infos import batch_infos
from simdeck.workers.buffers.layout import Layout
from simdeck.workers.buffers.rows import Info, rows_for
from simdeck.workers.buffers.table import Table
from simdeck.workers.pool import Pool
from simdeck.workers.protocol import Failure, Interrupted, Request


class Stepper:
    """Steps and resets envs one request at a time, and keeps the table and the infos up to date.

    Workers that share the table write their own rows. For other hosts that is done here.
    """

    def __init__(self, pool: Pool, layout: Layout, mode: AutoresetMode) -> None:
        self._pool = pool
        self._mode = mode
        envs = range(layout.env_count)
        self._shared = bool(pool.memory) and Tree(layout.observation_space).arrays_only
        self.table = Table(layout, pool.memory if self._shared else None)
        if self._shared:
            pool.share(layout)
        self._rows = [] if self._shared else [rows_for(self.table, env) for env in envs]
        self._multi_agent = layout.multi_agent
        self._resetting = [False for _ in envs]
        self._finals: dict[int, list[Info]] = {}
        self._eager = False
        self.batched = False
        """Whether `step_all` steps each host's envs in one call."""
        self.page = 0
        """Where observations are being written."""
        self._earlier_page = 0
        self.over = [False for _ in envs]
        """Whose episode has ended, with no reset since."""
        self.live = self.table.live.copy()
        """The rows that will act next. A worker can die between writing the table and answering."""
        self.infos: list[list[Info]] = [[] for _ in envs]
        """By env, then by row."""
        self.ready: list[int] = []
        """The envs whose step is complete, in the order that they finished."""

    def turn_to(self, page: int) -> None:
        """Every env is about to be stepped or reset, into this page."""
        self._earlier_page, self.page = self.page, page

    def settle(self) -> None:
        """Bring all observations to page 0, where some envs can move on while others stay."""
        self.table.copy_rows(self.page, 0, slice(None))
        if self.page:
            self._undo_callers_changes()
        self._earlier_page = self.page = 0

    def _undo_callers_changes(self) -> None:
        """The page was handed out without a copy, so the caller may have written to it."""
        if self._shared:
            self._pool.ask_all("repeat_rows", 0)
        for rows in self._rows:
            rows.write_again(0)

    def discard(self) -> None:
        """Wait for the steps that are under way, and drop their results."""
        self.ready.clear()
        self._finals.clear()
        self._pool.drain()

    def reset(self, arguments: dict[int, tuple[int | None, ResetOptions]]) -> None:
        """Start resetting these envs, each with its seed and options."""
        self._eager = False
        self._pool.submit([self._reset_request(env, *each) for env, each in arguments.items()])

    def step_all(self, actions: Sequence[Sequence[Any] | None]) -> dict[str, Any]:
        """Step every env, wait for them, and return their infos. `actions` is as for `step`."""
        envs = range(len(self.over))
        self.step(envs, actions, eager=False)
        self.wait(len(envs))
        return batch_infos([info for infos in self.infos for info in infos])

    def step(self, envs: Sequence[int], actions: Sequence[Sequence[Any] | None], *, eager: bool) -> None:
        """An env's entry in `actions` is None if its action is in the table."""
        requests: list[Request] = []
        for env, given in zip(envs, actions, strict=True):
            if self.over[env]:
                requests.append(self._autoreset_request(env))
            elif self._shared:
                requests.append((env, "step_rows", (self.page, given)))
            else:
                requests.append((env, "step", (self._rows[env].action(given),)))
        self._eager = eager
        self._pool.submit(requests, eager=eager)

    def wait(self, count: int) -> None:
        """Until that many envs are ready. An env's error is raised once the others have finished."""
        errors: list[Exception] = []
        while self._pool.awaited and (errors or len(self.ready) < count):
            for env, result in self._pool.collect():
                try:
                    self._take(env, result)
                except Exception as error:
                    self._resetting[env] = False
                    self._finals.pop(env, None)
                    self._keep_last_observation(env)
                    errors.append(error)
        if errors:
            raise errors[0]

    def _keep_last_observation(self, env: int) -> None:
        self.table.copy_rows(self._earlier_page, self.page, self.table.rows_of(env))

    def _autoreset_request(self, env: int) -> Request:
        rows = self.table.rows_of(env)
        self.table.rewards[rows] = self.table.terminated[rows] = self.table.truncated[rows] = 0
        return self._reset_request(env, None, None)

    def _reset_request(self, env: int, seed: int | None, options: dict[str, Any] | None) -> Request:
        self._resetting[env] = True
        return (
            (env, "reset_rows", (seed, options, self.page))
            if self._shared
            else (env, "reset", (seed, options))
        )

    def _take(self, env: int, result: Any) -> None:
        kind = type(result)
        if kind is Failure:
            raise result.error
        resetting = self._resetting[env]
        if kind is Interrupted:
            result = self._truncate(env)
        elif not self._shared:
            rows = self._rows[env]
            result = rows.write_reset(self.page, result) if resetting else rows.write_step(self.page, result)
        self._record(env, *result, interrupted=kind is Interrupted)

    def _record(self, env: int, over: bool, infos: list[Info], *, interrupted: bool = False) -> None:
        """Note a step or reset whose rows are written, and start the env's autoreset if it is due now."""
        resetting = self._resetting[env]
        self.over[env] = over
        if self._multi_agent:
            span = self.table.rows_of(env)
            self.live[span] = not over and self.table.live[span]
        if over and not interrupted:
            self._pool.finish_episode(env)
        if env in self._pool.restarted and (resetting or interrupted):
            restart = {RESTARTED: True, RESTART_CAUSE: self._pool.restarted.pop(env)}
            infos = [info | restart for info in infos]
        if resetting:
            self._resetting[env] = False
            if finals := self._finals.pop(env, None):
                infos = [final | info for final, info in zip(finals, infos, strict=True)]
        elif self._mode is AutoresetMode.SAME_STEP and (over or self._multi_agent):
            finals = self._finals_of(env, infos)
            if over:
                self._finals[env] = finals
                self._pool.submit([self._reset_request(env, None, None)], eager=self._eager)
                return
            infos = [info | final for info, final in zip(infos, finals, strict=True)]
        self.infos[env] = infos
        self.ready.append(env)

    def _truncate(self, env: int) -> tuple[bool, list[Info]]:
        table, rows = self.table, self.table.rows_of(env)
        self._keep_last_observation(env)
        table.rewards[rows] = table.terminated[rows] = 0
        table.truncated[rows] = self.live[rows] if self._multi_agent else True
        return True, [{} for _ in table.layout.agents]

    def _finals_of(self, env: int, infos: list[Info]) -> list[Info]:
        """For each row that has just ended, what the reset would hide."""
        table, finals = self.table, []
        for row, info in enumerate(infos, table.rows_of(env).start):
            final = {key: info[key] for key in (RESTARTED, RESTART_CAUSE) if RESTART_CAUSE in info}
            if table.terminated[row] or table.truncated[row]:
                final |= {FINAL_OBS: table.observation(self.page, row), FINAL_INFO: info}
            finals.append(final)
        return finals
