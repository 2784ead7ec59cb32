"""The envs of one process, and the requests that they answer. The same in every executor."""

import logging
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from simdeck.config import Config
from simdeck.core.step import agent_spaces, is_multi_agent
from simdeck.errors import SimulatorError
from simdeck.workers.buffers.layout import Layout
from simdeck.workers.buffers.memory import SharedMemory
from simdeck.workers.buffers.rows import Rows, Written, rows_for
from simdeck.workers.buffers.table import Table
from simdeck.workers.protocol import HOST, Description, Failure, Request

Builder = Callable[[Config], Any]
_log = logging.getLogger("simdeck.vector")


class Seat:
    """The place of one env, which is built on first use and again after its simulator is lost."""

    rows: Rows

    def __init__(self, build: Callable[[], Any], attributes: dict[str, Any]) -> None:
        self._build = build
        self._env: Any = None
        self._multi_agent = self._was_reset = False
        self._attributes = dict(attributes)
        self._task: Iterator[Any] = iter(())

    @property
    def env(self) -> Any:
        if self._env is None:
            self._env, self._was_reset = self._build(), False
            self._multi_agent = is_multi_agent(self._env)
            for name, value in self._attributes.items():
                self.set_attr(name, value)
        return self._env

    def describe(self) -> Description:
        env = self.env
        metadata, render_mode = dict(getattr(env, "metadata", {})), getattr(env, "render_mode", None)
        return Description(self._multi_agent, *agent_spaces(env), metadata, render_mode)

    def reset(self, seed: int | None, options: dict[str, Any] | None) -> Any:
        """The env's own result. A multi-agent env's comes with its live agents, as does `step`'s."""
        result = self.env.reset(seed=seed, options=options)
        self._was_reset = True
        return self._with_agents(result)

    def once_reset(self, seed: int | None, method: str, arguments: Sequence[Any]) -> Any:
        """A replacement has nothing to render or tell until it has been reset."""
        if self._env is None or not self._was_reset:
            self.reset(seed, None)
        return getattr(self, method)(*arguments)

    def step(self, action: Any) -> Any:
        return self._with_agents(self.env.step(action))

    def render(self) -> Any:
        return self.env.render()

    def reset_rows(self, seed: int | None, options: dict[str, Any] | None, page: int) -> Written:
        return self.rows.write_reset(page, self.reset(seed, options))

    def step_rows(self, page: int, actions: Sequence[Any] | None) -> Written:
        return self.rows.write_step(page, self.step(self.rows.action(actions)))

    def repeat_rows(self, page: int) -> None:
        self.rows.write_again(page)

    def call(self, name: str, arguments: Sequence[Any], keywords: dict[str, Any]) -> Any:
        found = self._find(name)
        return found(*arguments, **keywords) if callable(found) else found

    def look_up(self, name: str) -> tuple[bool, Any]:
        """Whether the attribute is a method, and its value if it is not."""
        found = self._find(name)
        return (True, None) if callable(found) else (False, found)

    def set_attr(self, name: str, value: Any) -> None:
        if hasattr(self.env, "set_wrapper_attr"):
            self.env.set_wrapper_attr(name, value)
        else:
            setattr(self._holder(name), name, value)
        self._attributes[name] = value

    def begin_task(self, task: Callable[..., Iterator[Any]], *arguments: Any) -> Any:
        """Start `task(env, *arguments)`, which yields now and then to show that it has not hung."""
        self._task = task(self.env, *arguments)
        return self.resume_task()

    def resume_task(self) -> Any:
        return next(self._task)

    def close(self) -> None:
        env, self._env, self._task = self._env, None, iter(())
        if env is not None:
            env.close()

    def _with_agents(self, result: Any) -> Any:
        return (result, list(self._env.agents)) if self._multi_agent else result

    def _find(self, name: str) -> Any:
        if hasattr(self.env, "get_wrapper_attr"):
            return self.env.get_wrapper_attr(name)
        return getattr(self._holder(name), name)

    def _holder(self, name: str) -> Any:
        """PettingZoo's wrappers read through to the env, but keep what is set on them."""
        layer = self.env
        while name not in dir(layer) and is_multi_agent(inner := vars(layer).get("env")):
            layer = inner
        return layer if name in dir(layer) else self.env


class Host:
    def __init__(self, build: Builder) -> None:
        self._build = build
        self._seats: dict[int, Seat] = {}

    def answer(self, request: Request) -> Any:
        env, method, arguments = request
        try:
            return getattr(self if env == HOST else self._seats[env], method)(*arguments)
        except Exception as error:
            if isinstance(error, SimulatorError):
                self._close([self._seats[env]])
            return Failure(error)

    def seat(self, env: int, config: Callable[[], Config], attributes: dict[str, Any]) -> None:
        self._seats[env] = Seat(lambda: self._build(config()), attributes)

    def share(self, layout: Layout, memory: SharedMemory) -> None:
        table = Table(layout, memory)
        for env, seat in self._seats.items():
            seat.rows = rows_for(table, env)

    def pause(self, seconds: float) -> None:
        time.sleep(seconds)

    def close(self) -> None:
        self._close(self._seats.values())

    def _close(self, seats: Iterable[Seat]) -> None:
        for seat in seats:
            try:
                seat.close()
            except Exception:
                _log.exception("an env failed to close")
