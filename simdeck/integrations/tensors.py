"""Observations as torch tensors on a device, and actions from tensors."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from gymnasium import Space
from gymnasium.vector import VectorEnv, VectorWrapper

from simdeck.core.step import Outcome
from simdeck.errors import ConfigError
from simdeck.libraries import TORCH
from simdeck.registry import Options
from simdeck.wrappers.base import PerAgent, Transform

TORCH.require("simdeck.integrations.tensors")

import torch  # noqa: E402


def to_torch(env: Any, device: Any = "cpu") -> Any:
    """Wrap a Gymnasium, PettingZoo parallel or vector env. Dtypes are kept, and infos stay as they are.

    A vector env's rewards (as float32) and flags become tensors too. On the CPU nothing is copied.

    >>> from simdeck import make_vec
    >>> envs = to_torch(make_vec("nes_demo"))
    >>> envs.reset(seed=0)[0].dtype
    torch.uint8
    >>> envs.close()
    """
    name = str(usable_device(device))
    return VectorTensors(env, name) if isinstance(env, VectorEnv) else Tensors(env, device=name)


def usable_device(name: Any) -> Any:
    """`auto` is CUDA if there is any."""
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    try:
        probe = torch.zeros(1, device=name)
        probe.item()  # The device `meta` makes tensors, but they hold nothing.
        return probe.device
    except (RuntimeError, AssertionError, ImportError) as error:  # It depends on the kind of device.
        reason = str(error).partition("\n")[0]
        raise ConfigError(f"torch cannot use the device {name}: {reason}") from None


class TensorsOptions(Options):
    """The device that `Tensors` uses."""

    device: str
    """Where the tensors are."""


class Tensors(PerAgent[TensorsOptions]):
    """Gives observations as torch tensors, and takes tensors as actions."""

    options_type = TensorsOptions

    def transform(self, observation_space: Space[Any], action_space: Space[Any]) -> Transform:
        return _TensorTransform(observation_space, action_space, self.options.device)


class _TensorTransform(Transform):
    """Converts one agent's observations to tensors, and its actions from them."""

    def __init__(self, observation_space: Space[Any], action_space: Space[Any], device: str) -> None:
        super().__init__(observation_space, action_space)
        self._device = device

    def start(self, outcome: Outcome) -> None:
        outcome.observation = _tensors(outcome.observation, self._device)

    step = start

    def action(self, action: Any) -> Any:
        return _arrays(action)


class VectorTensors(VectorWrapper):
    """As `Tensors`, for a vector env, whose rewards and flags become tensors too."""

    def __init__(self, envs: VectorEnv[Any, Any, Any], device: str) -> None:
        super().__init__(envs)
        self._device = device

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        observations, infos = self.env.reset(seed=seed, options=_arrays(options))
        return _tensors(observations, self._device), infos

    def step(self, actions: Any) -> Any:
        observations, rewards, terminated, truncated, infos = self.env.step(_arrays(actions))
        results = observations, rewards.astype(np.float32), terminated, truncated
        return *_tensors(results, self._device), infos


def _tensors(value: Any, device: str) -> Any:
    def convert(leaf: Any) -> Any:
        array = np.asarray(leaf)
        if array.dtype.kind not in "biuf":
            return leaf
        # torch takes neither negative strides nor read-only memory.
        return torch.from_numpy(np.require(array, requirements=("C", "W"))).to(device)

    return _map_leaves(convert, value)


def _arrays(value: Any) -> Any:
    return _map_leaves(lambda leaf: leaf.numpy(force=True)[()] if torch.is_tensor(leaf) else leaf, value)


def _map_leaves(convert: Callable[[Any], Any], value: Any) -> Any:
    if isinstance(value, Mapping):
        return {name: _map_leaves(convert, part) for name, part in value.items()}
    if isinstance(value, tuple):
        return tuple(_map_leaves(convert, part) for part in value)
    return convert(value)
