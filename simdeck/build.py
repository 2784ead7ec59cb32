"""Builds the env that a config describes, with its wrappers, in this process."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import gymnasium

from simdeck.config import Config, Spec
from simdeck.config.model import record_of
from simdeck.core.step import agent_spaces, is_multi_agent
from simdeck.errors import ConfigError
from simdeck.mask_info import with_mask_in_info
from simdeck.registry import WRAPPER_REGISTRY, EnvRecord, Record, import_object
from simdeck.wrappers import EpisodeStats, RecordVideo
from simdeck.wrappers.base import Wrapper
from simdeck.wrappers.episodes import DefaultSeed
from simdeck.wrappers.rewards import KeepRawReturn
from simdeck.wrappers.statistics import CompleteStats


@dataclass(frozen=True)
class Assembly:
    """A built env, and what a vector env must know to step it in a batch."""

    env: Any
    """The env with all its wrappers."""
    engine_env: Any
    """The env that the engine made, which includes the wrappers that it fused."""
    unfused: tuple[str, ...]
    """The names of the wrappers around `engine_env`. Any of them forces envs to be stepped singly."""


def build(config: Config) -> Any:
    """The Gymnasium env or PettingZoo parallel env that the config describes, with its wrappers."""
    return assemble(config).env


def assemble(config: Config) -> Assembly:
    """As `build`, but it also tells which wrappers the engine took over."""
    config.engine.require()
    wrappers = [(_load_wrapper(spec), spec) for spec in config.wrappers]
    options = dict(config.env.options)
    if any(wrapper is RecordVideo for wrapper, _ in wrappers):
        options["render_mode"] = (
            "rgb_array_list" if options.get("render_mode") == "rgb_array_list" else "rgb_array"
        )
    env = _checked(config.record.load()(**options), f"the env {config.env.type}")
    try:
        if config.engine.fuse:
            env, fused = import_object(config.engine.fuse)(env, config.wrappers)
            wrappers = wrappers[fused:]
        wrapped = _wrap_all(env, wrappers, config.record)
        if config.seed is not None:
            wrapped = DefaultSeed(wrapped, seed=config.seed)
        return Assembly(wrapped, env, tuple(spec.type for _, spec in wrappers))
    except BaseException:
        env.close()
        raise


def _load_wrapper(spec: Spec) -> Any:
    return record_of(WRAPPER_REGISTRY, Record, spec.type).load()


def _wrap_all(env: Any, wrappers: Sequence[tuple[Any, Spec]], record: EnvRecord) -> Any:
    """Another library's wrapper may change rewards and end episodes, which returns and stats must survive."""
    raw_return_kept = counts_episodes = False
    for wrapper, spec in wrappers:
        env = with_mask_in_info(env, before_wrapper=True)
        opaque = _may_change_rewards_or_endings(wrapper)
        if opaque and not raw_return_kept:
            env, raw_return_kept = KeepRawReturn(env), True
        env = _wrap(env, wrapper, spec, record)
        if opaque and counts_episodes:
            env = CompleteStats(env)
        counts_episodes |= wrapper is EpisodeStats
    if wrappers:
        agent_spaces(env)  # Declares the layout of images on the spaces that other libraries' wrappers made.
    return with_mask_in_info(env, before_wrapper=False)


def _may_change_rewards_or_endings(wrapper: Callable[..., Any]) -> bool:
    harmless = (Wrapper, gymnasium.ObservationWrapper, gymnasium.ActionWrapper)
    return not (isinstance(wrapper, type) and issubclass(wrapper, harmless))


def _wrap(env: Any, wrapper: Any, spec: Spec, env_record: EnvRecord) -> Any:
    if is_multi_agent(env) and isinstance(wrapper, type) and issubclass(wrapper, gymnasium.Wrapper):
        raise ConfigError(
            f"the wrapper {spec.type} is for Gymnasium envs, and this env is multi-agent; "
            "a subclass of simdeck.wrappers.PerAgent suits both"
        )
    wanted = (
        {"env_record": env_record} if record_of(WRAPPER_REGISTRY, Record, spec.type).takes_env_record else {}
    )
    try:
        return _checked(wrapper(env, **wanted, **spec.options), f"the wrapper {spec.type}")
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
