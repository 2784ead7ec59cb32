"""simdeck's equivalents of the keys in a block of RL Baselines3 Zoo's hyperparameters."""

import re
from typing import Any

_EQUIVALENTS = {
    "n_timesteps": "set train.steps",
    "n_envs": "set vector.num_envs",
    "normalize": "add the wrappers normalize_observation and normalize_reward",
    "normalize_kwargs": "give options to the wrappers normalize_observation and normalize_reward",
    "frame_stack": "add the wrapper frame_stack",
    "env_wrapper": "list the wrappers under `wrappers`, by name or import path",
    "vec_env_wrapper": "list wrappers of single envs under `wrappers`",
    "env_kwargs": "put the env's options under `env`",
    "monitor_kwargs": "the curve has raw returns and the backend's measures without a Monitor",
    "callback": "set train.callbacks, which get each point of the curve",
}
_NOISE = ("noise_type", "noise_std")
ZOO_KEYS = (*_EQUIVALENTS, *_NOISE)
_LINEAR = re.compile(r"lin_(.+)")


def zoo_equivalent(name: str, value: Any) -> str | None:
    """What to write in place of a key or value in rl-zoo's notation; None if it is not one."""
    if name in _EQUIVALENTS:
        return f"this is rl-zoo's key; {_EQUIVALENTS[name]}"
    if name in _NOISE:
        return "this is rl-zoo's key; write action_noise: {type: normal or ornstein-uhlenbeck, std: 0.1}"
    if isinstance(value, str) and (linear := _LINEAR.fullmatch(value)):
        return f"this is rl-zoo's schedule; write {{start: {linear[1]}, end: 0}}"
    if name.endswith("_kwargs") and isinstance(value, str):
        return "rl-zoo runs this text as Python; write a mapping, with an import path for each class"
    return None
