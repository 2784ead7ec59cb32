"""One env inside a host, with a method for each request that a pool can make of it."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from functools import cache
from typing import Any

from gymnasium.spaces import Box

from simdeck.config import Config
from simdeck.core.checks import ResultCheck
from simdeck.core.info_keys import LIFE_LOST
from simdeck.core.step import agent_spaces, find_attribute, is_multi_agent, set_attribute, stack_of
from simdeck.errors import BadResultError, ConfigError
from simdeck.workers.batches import Group
from simdeck.workers.buffers.rows import Rows
from simdeck.workers.members import Member, Members
from simdeck.workers.protocol import Description
from simdeck.wrappers.moments import Moments

Builder = Callable[[Config], Any]
PackedConfig = Callable[[], Config]
"""Gives the config when it is called in the host, so that a config's error is that env's error."""


class EnvSlot:
    """Holds one env, which is built on first use and again after a lost simulator or a `configure`."""

    rows: Rows
    """Where its results go in the shared table, once the host has one."""
    config: Config
    check: ResultCheck

    def __init__(
        self,
        index: int,
        build: Builder,
        config: PackedConfig,
        attributes: dict[str, Any],
        members: Members | None,
    ) -> None:
        """With `members`, the env joins a batch if it can. It is then stepped through `group` alone."""
        self._index = index
        self._build = build
        self._packed = cache(config)
        self._attributes = dict(attributes)
        self._members = members
        self._env: Any = None
        self._multi_agent = self._was_reset = False
        self._last_info: Any = {}
        self._default_seed: int | None = None
        self._unbatched_by: tuple[str, ...] = ()
        self._task: Iterator[Any] = iter(())
        self.outdated = False
        """Whether it is to be built again from a new config."""
        self.group: Group | None = None
        self.sharing: tuple[Callable[..., Any], Callable[..., Any]] | None = None
        """The `follow_shared` and `take_samples` of its outermost normaliser."""

    @property
    def env(self) -> Any:
        if self._env is None:
            self._open()
        return self._env

    def wanted_config(self) -> Config | None:
        """The config that it is yet to be built from, if any."""
        return self._packed() if self._env is None or self.outdated else None

    def may_join_batch(self) -> bool:
        """Whether it is in a batch, or will be built with an engine that offers one."""
        config = self.wanted_config()
        return self.group is not None or (
            config is not None and self._members is not None and _offers_batch(config)
        )

    def describe(self) -> Description:
        env = self.env
        states = (getattr(each, "state_space", None) for each in stack_of(env.env if self.group else env))
        state_size = next((each.low.size for each in states if isinstance(each, Box)), 0)
        if self.group:
            return self.group.description(normalizes=self.sharing is not None, state_size=state_size)
        metadata, render_mode = dict(getattr(env, "metadata", {})), getattr(env, "render_mode", None)
        described = Description(is_multi_agent(env), *agent_spaces(env), metadata, render_mode)
        return replace(
            described,
            unbatched_by=self._unbatched_by,
            normalizes=self.sharing is not None,
            state_size=state_size,
        )

    def probe(self, config: PackedConfig) -> Description:
        """Describe the env of another config. This slot's own env is left as it is."""
        with closing(EnvSlot(self._index, self._build, config, {}, self._members and Members(dict))) as trial:
            return trial.describe()

    def configure(self, config: PackedConfig, seed: int | None) -> None:
        """Rebuild the env from this config at its next reset, which gets `seed` if it has none."""
        self._packed, self._default_seed, self.outdated = cache(config), seed, self._env is not None

    def prepare_reset(self, *, is_plain: bool) -> None:
        """Build the env, or build it again if that is due. A plain reset may go on with the same game."""
        if self.outdated and not (is_plain and self._game_goes_on()):
            self.close()
        if self._env is None:
            self._open()

    def reset(self, seed: int | None, options: dict[str, Any] | None) -> Any:
        """The env's own result. A multi-agent env's comes with its live agents, as does `step`'s."""
        self.prepare_reset(is_plain=seed is None and options is None)
        if seed is None and not self._was_reset:
            seed = self._default_seed
        self.check.steps = 0
        try:
            result = self._env.reset(seed=seed, options=options)
        except BadResultError as error:
            raise self.check.fault(error) from error
        self._was_reset, self._last_info = True, {}
        return self._with_agents(self.check.reset(result))

    def step(self, action: Any) -> Any:
        env = self.env if self._env is None else self._env
        try:
            result = env.step(action)
        except BadResultError as error:  # From a wrapper, which knows neither the env's index nor the step.
            self.check.steps += 1
            raise self.check.fault(error) from error
        self._last_info = self.check.step(result)[4]
        return (result, list(env.agents)) if self._multi_agent else result

    def reset_first(self, seed: int | None, method: str, arguments: Sequence[Any]) -> Any:
        """Answer a request, after resetting the env if it is new and so has no episode to be asked about."""
        if self._env is None:
            self._open()
        if not self.has_episode():
            if self.group:
                self.group.reset_unseen(self._index, seed)
            else:
                self.reset(seed, None)
        return getattr(self, method)(*arguments)

    def has_episode(self) -> bool:
        """Whether the env has been reset since it was built."""
        return (
            self._was_reset if self.group is None else not self.group.engine.awaits_reset[self._env.position]
        )

    def render(self) -> Any:
        return self.env.render()

    def state(self) -> Any:
        """The env's global state. Raises `NotImplementedError` if it has none."""
        method = self._find("state") if self.has_attr("state") else None
        if not callable(method):
            raise NotImplementedError(f"the env {self.config.env.type} has no global state")
        return method()

    def repeat_rows(self, page: int) -> None:
        if self.group is None:
            self.rows.write_again(page)

    def follow_shared(self, shared: Mapping[Hashable, Moments]) -> None:
        if self._env is None:
            self._open()
        if self.sharing:
            self.sharing[0](shared)

    def shared_moments(self) -> Any:
        return self._find("shared_moments")() if self.sharing else {}

    def call(self, name: str, arguments: Sequence[Any], keywords: dict[str, Any]) -> Any:
        found = self._find(name)
        return found(*arguments, **keywords) if callable(found) else found

    def look_up(self, name: str) -> tuple[bool, Any]:
        """Whether the attribute is a method, and its value if it is not."""
        found = self._find(name)
        return (True, None) if callable(found) else (False, found)

    def has_attr(self, name: str) -> bool:
        try:
            self._find(name)
        except AttributeError:
            return False
        return True

    def is_wrapped(self, wrapper: type) -> bool:
        env = self.env
        layers = [*self.group.wrappers, *stack_of(env.env)] if self.group else stack_of(env)
        return any(isinstance(layer, wrapper) for layer in layers)

    def set_attr(self, name: str, value: Any) -> None:
        env = self.env
        if name in self.config.env.options and not self.has_attr(name):
            raise ConfigError(
                f"{name} is an option, which the env read when it was built, so setting it would do nothing; "
                f"use configure({{'env.{name}': ...}}) on a vector env"
            )
        set_attribute(env, name, value)
        self._attributes[name] = value

    def begin_task(self, task: Callable[..., Iterator[Any]], *arguments: Any) -> Any:
        """Start `task(env, *arguments)`, a generator that yields now and then to show that it is alive."""
        self._task = task(self.env, *arguments)
        return self.resume_task()

    def resume_task(self) -> Any:
        return next(self._task)

    def close(self) -> None:
        env, self._env, self._task = self._env, None, iter(())
        self.group, self.sharing, self.outdated, self._was_reset = None, None, False, False
        if env is not None:
            env.close()

    def _open(self) -> None:
        self.config = config = self._packed()
        claimed = self._members.claim(self._index, config) if self._members and _offers_batch(config) else ()
        if isinstance(claimed, Member):
            seed = config.seed if self._default_seed is None else self._default_seed
            if seed is not None:
                claimed.group.default_seeds[self._index] = seed
            self._env, self.group = claimed, claimed.group
        else:
            env, self._unbatched_by = self._build(config), claimed
            self._multi_agent = is_multi_agent(env)
            name = f"env {self._index} ({config.env.type})"
            self.check = ResultCheck(name, agent_spaces(env)[0], multi_agent=self._multi_agent)
            self._env = env
        if config.wrappers and self.has_attr("follow_shared"):
            self.sharing = self._find("follow_shared"), self._find("take_samples")
        for attribute, value in self._attributes.items():
            self.set_attr(attribute, value)

    def _game_goes_on(self) -> bool:
        if self.group:
            return bool(self.group.paused[self._env.position])
        infos = self._last_info.values() if self._multi_agent else [self._last_info]
        return any(isinstance(info, dict) and info.get(LIFE_LOST) for info in infos)

    def _with_agents(self, result: Any) -> Any:
        return (result, list(self._env.agents)) if self._multi_agent else result

    def _find(self, name: str) -> Any:
        return find_attribute(self.env, name)


def _offers_batch(config: Config) -> bool:
    engine = config.engine
    return bool(engine.batch) and not engine.envs_per_process and config.runtime.python == "current"
