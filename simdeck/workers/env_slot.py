"""One env inside a host, with a method for each request that a pool can make of it."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from simdeck.build import assemble
from simdeck.config import Config
from simdeck.core.checks import ResultCheck
from simdeck.core.info_keys import LIFE_LOST
from simdeck.core.step import agent_spaces, is_multi_agent, stack_of
from simdeck.errors import BadResultError, ConfigError
from simdeck.workers.buffers.rows import Rows, Written
from simdeck.workers.protocol import Description

Builder = Callable[[Config], Any]
PackedConfig = Callable[[], Config]
"""Gives the config when it is called in the host, so that a config's error is that env's error."""


class EnvSlot:
    """Holds one env, which is built on first use and again after a lost simulator or a `configure`."""

    rows: Rows
    """Where its results go in the shared table, once the host has one."""
    config: Config
    check: ResultCheck

    def __init__(self, index: int, build: Builder, config: PackedConfig, attributes: dict[str, Any]) -> None:
        self._index = index
        self._build = build
        self._packed = config
        self._attributes = dict(attributes)
        self._env: Any = None
        self._multi_agent = self._was_reset = self._outdated = False
        self._last_info: Any = {}
        self._seed_after_rebuild: int | None = None
        self._task: Iterator[Any] = iter(())
        self.batch_member: Any = None
        """What the engine's batch steps in place of the env; None if it must be stepped singly."""

    @property
    def env(self) -> Any:
        if self._env is None:
            self.config = self._packed()
            self._env, self.batch_member = self._open(self.config)
            self._was_reset = self._outdated = False
            self._multi_agent = is_multi_agent(self._env)
            name = f"env {self._index} ({self.config.env.type})"
            self.check = ResultCheck(name, agent_spaces(self._env)[0], multi_agent=self._multi_agent)
            for attribute, value in self._attributes.items():
                self.set_attr(attribute, value)
        return self._env

    def describe(self) -> Description:
        return _describe(self.env, self.batch_member)

    def probe(self, config: PackedConfig) -> Description:
        """Describe the env of another config. This slot's own env is left as it is."""
        env, batch_member = self._open(config())
        try:
            return _describe(env, batch_member)
        finally:
            env.close()

    def configure(self, config: PackedConfig, seed: int | None) -> None:
        """Rebuild the env from this config at its next reset, which gets `seed` if it has none."""
        self._packed, self._seed_after_rebuild, self._outdated = config, seed, self._env is not None

    def reset(self, seed: int | None, options: dict[str, Any] | None) -> Any:
        """The env's own result. A multi-agent env's comes with its live agents, as does `step`'s."""
        if self._outdated and not (seed is None and options is None and self._game_goes_on()):
            seed = self._rebuild(seed)
        env = self.env
        self.check.steps = 0
        try:
            result = env.reset(seed=seed, options=options)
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
        if self._env is None or not self._was_reset:
            self.reset(seed, None)
        return getattr(self, method)(*arguments)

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

    def has_attr(self, name: str) -> bool:
        try:
            self._find(name)
        except AttributeError:
            return False
        return True

    def is_wrapped(self, wrapper: type) -> bool:
        return any(isinstance(layer, wrapper) for layer in stack_of(self.env))

    def set_attr(self, name: str, value: Any) -> None:
        env = self.env
        if name in self.config.env.options and not self.has_attr(name):
            raise ConfigError(
                f"{name} is an option, which the env read when it was built, so setting it would do nothing; "
                f"use configure({{'env.{name}': ...}}) on a vector env"
            )
        if hasattr(env, "set_wrapper_attr"):
            env.set_wrapper_attr(name, value)
        else:
            setattr(self._holder(name), name, value)
        self._attributes[name] = value

    def begin_task(self, task: Callable[..., Iterator[Any]], *arguments: Any) -> Any:
        """Start `task(env, *arguments)`, a generator that yields now and then to show that it is alive."""
        self._task = task(self.env, *arguments)
        return self.resume_task()

    def resume_task(self) -> Any:
        return next(self._task)

    def close(self) -> None:
        env, self._env, self._task = self._env, None, iter(())
        self.batch_member, self._outdated = None, False
        if env is not None:
            env.close()

    def _open(self, config: Config) -> tuple[Any, Any]:
        engine = config.engine
        if not engine.batch or engine.envs_per_process or config.runtime.python != "current":
            return self._build(config), None
        built = assemble(config)
        return built.env, None if built.unfused else built.engine_env

    def _game_goes_on(self) -> bool:
        infos = self._last_info.values() if self._multi_agent else [self._last_info]
        return any(isinstance(info, dict) and info.get(LIFE_LOST) for info in infos)

    def _rebuild(self, seed: int | None) -> int | None:
        """Returns the seed for the reset.

        Normalisers keep their statistics, unless the caller gave a seed.
        """
        carried = seed is None and self.has_attr("stack_statistics") and self._find("stack_statistics")()
        self.close()
        if carried and self.has_attr("inherit_statistics"):
            self._find("inherit_statistics")(carried)
        return self._seed_after_rebuild if seed is None else seed

    def _with_agents(self, result: Any) -> Any:
        return (result, list(self._env.agents)) if self._multi_agent else result

    def _find(self, name: str) -> Any:
        if hasattr(self.env, "get_wrapper_attr"):
            return self.env.get_wrapper_attr(name)
        return getattr(self._holder(name), name)

    def _holder(self, name: str) -> Any:
        """The layer that has the attribute.

        PettingZoo's wrappers read through to the env, but do not write.
        """
        layer = self.env
        while name not in dir(layer) and is_multi_agent(inner := vars(layer).get("env")):
            layer = inner
        return layer if name in dir(layer) else self.env


def _describe(env: Any, batch_member: Any) -> Description:
    metadata, render_mode = dict(getattr(env, "metadata", {})), getattr(env, "render_mode", None)
    return Description(
        is_multi_agent(env), *agent_spaces(env), metadata, render_mode, batch_member is not None
    )
