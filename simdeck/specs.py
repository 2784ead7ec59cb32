"""Gymnasium specs for envs that were built from a config, so that other libraries can build them again."""

from dataclasses import replace
from typing import Any

import gymnasium
from gymnasium.envs.registration import EnvSpec

from simdeck.config import Config

_ANY_CONFIG = "simdeck/config-v0"


def env_spec(config: Config) -> EnvSpec:
    """The spec that `gymnasium.make` builds a single-agent config's env from. It holds the whole config."""
    return replace(_config_spec(config), max_episode_steps=_time_limit(config))


def attach_spec(env: gymnasium.Env[Any, Any], config: Config, *, keep_own: bool = True) -> None:
    """Give the env its config's spec, unless Gymnasium gave it one that can rebuild it."""
    own = env.spec if keep_own else None
    if (
        own
        and own.id != _ANY_CONFIG
        and all(wrapper.kwargs is not None for wrapper in own.additional_wrappers)
    ):
        return
    spec = env_spec(config)
    if isinstance(env, gymnasium.Wrapper):
        # A wrapper's spec cannot be set, and would list the config's wrappers to be applied a second time.
        env._cached_spec = spec
    else:
        env.spec = spec


def vector_spec(config: Config) -> EnvSpec:
    """The spec that `gymnasium.make_vec` rebuilds a config's vector env from."""
    spec = _config_spec(config)
    return replace(spec, kwargs={**spec.kwargs, "num_envs": config.vector.num_envs})


def _config_spec(config: Config) -> EnvSpec:
    return replace(
        gymnasium.spec(_ANY_CONFIG),
        kwargs={"config": config.to_dict()},
        nondeterministic=not config.engine.deterministic,
        order_enforce=False,
        disable_env_checker=True,
    )


def _time_limit(config: Config) -> int | None:
    """The limit of a `time_limit` that counts the same steps as the outermost wrapper."""
    for wrapper in reversed(config.wrappers):
        if wrapper.type in ("time_limit", "frame_skip"):
            return wrapper.options.get("max_steps")
    return None
