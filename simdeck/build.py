"""A config to an env, in this process."""

from collections.abc import Callable
from typing import Any

import gymnasium

from simdeck.config import Config, Spec
from simdeck.config.model import record_of
from simdeck.core.step import is_multi_agent
from simdeck.errors import ConfigError
from simdeck.registry import WRAPPER_REGISTRY, Record, import_object
from simdeck.wrappers import RecordVideo
from simdeck.wrappers.base import Wrapper
from simdeck.wrappers.episodes import DefaultSeed
from simdeck.wrappers.rewards import KeepRawReturn


def build(config: Config) -> Any:
    """The Gymnasium env or PettingZoo parallel env that the config describes, with its wrappers."""
    config.engine.require()
    wrappers = [(_load_wrapper(spec), spec) for spec in config.wrappers]
    options = dict(config.env.options)
    if any(wrapper is RecordVideo for wrapper, _ in wrappers):
        options["render_mode"] = "rgb_array"
    env = _checked(config.record.load()(**options), f"the env {config.env.type}")
    try:
        if config.engine.fuse:
            env, fused = import_object(config.engine.fuse)(env, config.wrappers)
            wrappers = wrappers[fused:]
        raw_return_kept = False
        for wrapper, spec in wrappers:
            if not raw_return_kept and _may_hide_rewards(wrapper):
                env, raw_return_kept = KeepRawReturn(env), True
            env = _wrap(env, wrapper, spec)
        return env if config.seed is None else DefaultSeed(env, seed=config.seed)
    except BaseException:
        env.close()
        raise


def _load_wrapper(spec: Spec) -> Any:
    return record_of(WRAPPER_REGISTRY, Record, spec.type).load()


def _may_hide_rewards(wrapper: Callable[..., Any]) -> bool:
    harmless = (Wrapper, gymnasium.ObservationWrapper, gymnasium.ActionWrapper)
    return not (isinstance(wrapper, type) and issubclass(wrapper, harmless))


def _wrap(env: Any, wrapper: Any, spec: Spec) -> Any:
    if is_multi_agent(env) and isinstance(wrapper, type) and issubclass(wrapper, gymnasium.Wrapper):
        raise ConfigError(f"the wrapper {spec.type} is for Gymnasium envs, and this env is multi-agent")
    try:
        return _checked(wrapper(env, **spec.options), f"the wrapper {spec.type}")
    except (AssertionError, TypeError, ValueError) as error:  # How third-party wrappers refuse a space.
        if isinstance(error, ConfigError):
            raise
        spaces = "" if is_multi_agent(env) else f" with {env.observation_space} and {env.action_space}"
        raise ConfigError(f"the wrapper {spec.type} refused the env{spaces}: {error!r}") from error


def _checked(env: Any, maker: str) -> Any:
    if not isinstance(env, gymnasium.Env) and not is_multi_agent(env):
        raise ConfigError(
            f"{maker} gave {type(env).__name__}, not a Gymnasium env or a PettingZoo parallel env"
        )
    return env
