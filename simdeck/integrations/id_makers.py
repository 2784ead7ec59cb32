"""What `gymnasium.make` and `gymnasium.make_vec` call for simdeck's ids."""

import inspect
from typing import Any

import gymnasium

from simdeck.api import make_vec
from simdeck.config import Config, Source, load_config
from simdeck.core.step import is_multi_agent
from simdeck.errors import ConfigError
from simdeck.integrations.keywords import load_with_keywords
from simdeck.specs import attach_spec
from simdeck.workers.placement import place


def make_preset(preset: str, **keywords: Any) -> Any:
    return _make_single_agent(_with_callers_time_limit(load_with_keywords(preset, keywords)), preset)


def make_config(config: Source | None = None, **keywords: Any) -> Any:
    loaded = _with_callers_time_limit(load_with_keywords(_given(config), keywords))
    env = _make_single_agent(loaded, config if isinstance(config, str) else loaded.env.type)
    attach_spec(env, loaded, keep_own=False)
    return env


# With this Gymnasium offers `human` and `rgb_array_list` too, through wrappers of its own.
vars(make_preset)["metadata"] = vars(make_config)["metadata"] = {"render_modes": ["rgb_array"]}


def make_preset_vec(preset: str, num_envs: int, max_episode_steps: int | None = None, **keywords: Any) -> Any:
    return make_config_vec(preset, num_envs, max_episode_steps, **keywords)


def make_config_vec(
    config: Source | None = None, num_envs: int = 1, max_episode_steps: int | None = None, **keywords: Any
) -> Any:
    loaded = _with_time_limit(load_with_keywords(_given(config), keywords), max_episode_steps)
    return make_vec(loaded, {"vector.num_envs": num_envs})


def _given(config: Source | None) -> Source:
    if config is None:
        raise ConfigError('the id simdeck/config-v0 needs a config, as in config="exp.yaml"')
    return config


def _make_single_agent(config: Config, name: str) -> Any:
    env = place(config)
    if is_multi_agent(env):
        env.close()
        raise ConfigError(f"{name} is multi-agent, which Gymnasium is not; use simdeck.make({name!r})")
    if fps := env.metadata.get("render_fps"):  # Gymnasium's own tools, such as `play`, need a whole number.
        env.metadata = {**env.metadata, "render_fps": max(1, round(fps))}
    return env


def _with_time_limit(config: Config, steps: int | None) -> Config:
    if (
        steps is None
        or steps == -1
        or any(each.options == {"max_steps": steps} for each in config.wrappers[-1:])
    ):
        return config
    return load_config(config, {"wrappers": ["inherit", {"time_limit": {"max_steps": steps}}]})


def _with_callers_time_limit(config: Config) -> Config:
    """`episode_stats` would miss the games that `gymnasium.make(max_episode_steps=...)` ends from outside.

    Gymnasium does not pass that argument on, so it is read from the call.
    """
    if any(wrapper.type == "episode_stats" for wrapper in config.wrappers):
        for call in inspect.stack(context=0):
            if call.frame.f_code is gymnasium.make.__code__:
                return _with_time_limit(config, call.frame.f_locals.get("max_episode_steps"))
    return config
