"""Puts a host's envs into batches, and stands for each of them when it is asked about singly."""

from collections.abc import Callable, Mapping
from contextlib import ExitStack
from typing import Any

from simdeck.build import engine_env, obstacles_to_batching
from simdeck.config import Config
from simdeck.core.step import SOLE_AGENT, find_attribute, set_attribute
from simdeck.workers.batches import Group


class Member:
    """One env of a batch. Its attributes are those of the batch's wrappers, and then the env's own."""

    def __init__(self, group: Group, number: int, env: Any, kind: str) -> None:
        self.group, self.env, self.kind = group, env, kind
        self.position = int(group.positions(number))

    def get_wrapper_attr(self, name: str) -> Any:
        top = self.group.top
        if self.group.wrappers and name in ("reset", "step"):
            raise ValueError(f"this env's wrappers are a batch's, so call {name} on the vector env itself")
        if self.group.wrappers and name in ("observation_space", "action_space"):
            by_agent = getattr(top, f"agent_{name}s")
            return by_agent.__getitem__ if top.multi_agent else by_agent[SOLE_AGENT]
        holder = self._wrapper_with(name)
        return find_attribute(self.env, name) if holder is None else getattr(holder, name)

    def set_wrapper_attr(self, name: str, value: Any) -> None:
        if (holder := self._wrapper_with(name)) is None:
            set_attribute(self.env, name, value)
        else:
            setattr(holder, name, value)

    def render(self) -> Any:
        return self.env.render()

    def close(self) -> None:
        with ExitStack() as closing:
            closing.callback(self.env.close)
            self.group.close_env()

    def _wrapper_with(self, name: str) -> Any:
        for wrapper in self.group.wrappers:
            wrapper.asked_env = self.position
        return next((each for each in self.group.wrappers if name in dir(each) and name != "close"), None)


class Members:
    """Builds the envs of a host that can share a batch: all of them, when the first is asked for."""

    def __init__(self, wanted: Callable[[], Mapping[int, Config]]) -> None:
        """`wanted` gives the configs of the envs that have yet to be built, or to be built again."""
        self._wanted = wanted
        self._unclaimed: dict[int, Member] = {}
        self._obstacles: dict[str, tuple[str, ...]] = {}
        self._failures: dict[tuple[int, str], Exception] = {}

    def claim(self, number: int, config: Config) -> Member | tuple[str, ...]:
        """The env as a member of a batch, or else the names of what forces it to be stepped singly."""
        kind = _kind(config)
        if error := self._failures.pop((number, kind), None):
            raise error
        if kind not in self._obstacles and (
            number not in self._unclaimed or self._unclaimed[number].kind != kind
        ):
            try:
                self._build_all(number, config, kind)
            except Exception as error:  # Or each of the others would build them all again, only to fail.
                self._failures = {(other, kind): error for other in self._wanted() if other != number}
                raise
        return self._obstacles.get(kind) or self._unclaimed.pop(number)

    def close(self) -> None:
        while self._unclaimed:
            self._unclaimed.popitem()[1].close()

    def _build_all(self, first: int, config: Config, kind: str) -> None:
        with ExitStack() as built:
            envs = {}
            envs[first], wrappers = engine_env(config)
            built.callback(envs[first].close)
            if obstacles := obstacles_to_batching(envs[first], wrappers):
                self._obstacles[kind] = obstacles
                return
            for number, other in self._wanted().items():
                if number != first and _kind(other) == kind:
                    envs[number] = engine_env(other)[0]
                    built.callback(envs[number].close)
            group = Group(config, envs, wrappers)
            built.pop_all()
        for number in envs.keys() & self._unclaimed.keys():
            self._unclaimed.pop(number).close()
        self._unclaimed |= {number: Member(group, number, env, kind) for number, env in envs.items()}


def _kind(config: Config) -> str:
    """What the envs of one batch have in common."""
    options = {name: each for name, each in config.env.options.items() if name != config.record.log_option}
    return repr((config.env.type, options, config.wrappers))
