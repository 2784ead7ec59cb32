"""Builds the env that a config describes, with its wrappers, in this process."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import takewhile
from typing import Any

import gymnasium

from simdeck.config import Config, Spec
from simdeck.config.model import record_of
from simdeck.core.rows import BatchEnv
from simdeck.core.step import agent_spaces, is_multi_agent
from simdeck.errors import ConfigError
from simdeck.mask_info import MaskInfo, with_mask_in_info
from simdeck.policies import read_env_observations
from simdeck.registry import WRAPPER_REGISTRY, EnvRecord, Record, import_object
from simdeck.specs import attach_spec
from simdeck.wrappers import EpisodeStats, RecordVideo
from simdeck.wrappers.base import Wrapper
from simdeck.wrappers.episodes import DefaultSeed
from simdeck.wrappers.infos import KeepEnvObservation
from simdeck.wrappers.rewards import KeepRawReturn
from simdeck.wrappers.statistics import CompleteStats


def build(config: Config) -> Any:
    """The Gymnasium env or PettingZoo parallel env that the config describes, with its wrappers."""
    env, wrappers = engine_env(config)
    try:
        wrapped = wrap(env, config, wrappers)
        # PettingZoo's base class is no context manager, and any wrapper of ours is.
        if config.seed is not None or not hasattr(type(wrapped), "__enter__"):
            wrapped = DefaultSeed(wrapped, seed=config.seed)
        return wrapped
    except BaseException:
        env.close()
        raise


def engine_env(config: Config) -> tuple[Any, list[Spec]]:
    """The env that the engine makes, and the config's wrappers whose work it does not do itself."""
    config.engine.require()
    options = dict(config.env.options)
    if RecordVideo in map(_load_wrapper, config.wrappers) and options.get("render_mode") != "rgb_array_list":
        options["render_mode"] = "rgb_array"
    env = _checked(config.record.load()(**options), f"the env {config.env.type}")
    if not config.engine.fuse:
        return env, list(config.wrappers)
    try:
        env, fused = import_object(config.engine.fuse)(env, config.wrappers)
    except BaseException:
        env.close()
        raise
    positions = range(fused) if isinstance(fused, int) else fused
    return env, [spec for position, spec in enumerate(config.wrappers) if position not in positions]


def wrap(env: Any, config: Config, wrappers: Sequence[Spec]) -> Any:
    """An env or a batch inside these wrappers.

    Another library's wrapper may change rewards and end episodes, which returns and stats must survive.
    """
    raw_return_kept = counts_episodes = False
    opponents = [
        name for spec in wrappers[1:] if spec.type == "opponents" for name in spec.options["policy"].values()
    ]
    if read_env_observations(config.record, opponents):
        env = KeepEnvObservation(env)
    for spec in wrappers:
        wrapper = _load_wrapper(spec)
        env = with_mask_in_info(env, before_wrapper=True)
        opaque = _may_change_rewards_or_endings(wrapper)
        if opaque and not raw_return_kept:
            env, raw_return_kept = KeepRawReturn(env), True
        if not _is_ours(wrapper):
            _show_time_limit(env, config, spec)
        env = _wrap(env, wrapper, spec, config.record)
        if opaque and counts_episodes:
            env = CompleteStats(env)
        counts_episodes |= wrapper is EpisodeStats
    if wrappers:
        agent_spaces(env)  # Declares the layout of images on the spaces that other libraries' wrappers made.
    return with_mask_in_info(env, before_wrapper=False)


def obstacles_to_batching(env: Any, wrappers: Sequence[Spec]) -> tuple[str, ...]:
    """The names of what forces an engine's env to be stepped singly, if it has these wrappers."""
    loaded = ((_load_wrapper(spec), spec.type) for spec in wrappers)
    names = [f"the wrapper {name}" for each, name in loaded if not (_is_ours(each) and each.keeps_batch())]
    if isinstance(with_mask_in_info(env, before_wrapper=bool(wrappers)), MaskInfo):
        names.append("an action mask that is not in the info")
    return tuple(names)


def _load_wrapper(spec: Spec) -> Any:
    return record_of(WRAPPER_REGISTRY, Record, spec.type).load()


def _is_ours(wrapper: Any) -> bool:
    return isinstance(wrapper, type) and issubclass(wrapper, Wrapper)


def _show_time_limit(env: Any, config: Config, outer: Spec) -> None:
    """Gymnasium's wrappers read the time limit from the spec of what they wrap."""
    inner = tuple(takewhile(lambda spec: spec is not outer, config.wrappers))
    if isinstance(env, gymnasium.Env) and any(spec.type == "time_limit" for spec in inner):
        attach_spec(env, replace(config, wrappers=inner), keep_own=False)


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
        has_spaces = isinstance(env, gymnasium.Env)
        spaces = f" with {env.observation_space} and {env.action_space}" if has_spaces else ""
        raise ConfigError(f"the wrapper {spec.type} refused the env{spaces}: {error!r}") from error


def _checked(env: Any, maker: str) -> Any:
    if not isinstance(env, gymnasium.Env | BatchEnv) and not is_multi_agent(env):
        raise ConfigError(
            f"{maker} gave {type(env).__name__}, not a Gymnasium env or a PettingZoo parallel env"
        )
    return env
