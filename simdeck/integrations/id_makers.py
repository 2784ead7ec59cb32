"""What `gymnasium.make` and `gymnasium.make_vec` call for simdeck's ids."""

from typing import Any

from simdeck.api import make, make_vec
from simdeck.config import load_config
from simdeck.core.step import is_multi_agent
from simdeck.errors import ConfigError
from simdeck.integrations.keywords import load_with_keywords


def make_preset(preset: str, **keywords: Any) -> Any:
    env = make(load_with_keywords(preset, keywords))
    if is_multi_agent(env):
        env.close()
        raise ConfigError(f"{preset} is multi-agent, which Gymnasium is not; use simdeck.make({preset!r})")
    return env


# With this Gymnasium offers `human` and `rgb_array_list` too, through wrappers of its own.
vars(make_preset)["metadata"] = {"render_modes": ["rgb_array"]}


def make_preset_vec(preset: str, num_envs: int, max_episode_steps: int | None = None, **keywords: Any) -> Any:
    config = load_with_keywords(preset, keywords)
    changes: dict[str, Any] = {"vector.num_envs": num_envs}
    if max_episode_steps is not None:
        changes["wrappers"] = ["inherit", {"time_limit": {"max_steps": max_episode_steps}}]
    return make_vec(load_config(config, changes))
