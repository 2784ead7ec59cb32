"""The policy `expert`: the PPO driver whose weights come with MetaDrive."""

from collections.abc import Mapping
from importlib.metadata import PackageNotFoundError, distribution
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from simdeck.errors import ConfigError, UnavailableError

_WEIGHTS = "metadrive/examples/ppo_expert/expert_weights.npz"
_LAYERS = ("fc_1", "fc_2", "fc_out")
_SIZE = 275
_MIRRORED = [10, 15]  # It was trained when the checkpoints' sideways offsets had the other sign.


class ExpertPolicy:
    """MetaDrive's trained driver, acting on its mean. Its weights are read from the installed package.

    Raises:
        ConfigError: The env's spaces are not those that it was trained on.
        UnavailableError: MetaDrive is not installed.
    """

    def __init__(self, observation_space: spaces.Space[Any], action_space: spaces.Space[Any]) -> None:
        if observation_space.shape != (_SIZE,) or not isinstance(action_space, spaces.Box):
            raise ConfigError(
                f"the policy expert takes {_SIZE} numbers and gives steering and throttle, and this env has "
                f"{observation_space.shape} and {action_space}; set env.vehicle_config.lidar.num_others: 4, "
                "and leave the other sensors and the actions as they are by default"
            )
        try:
            path = distribution("metadrive-simulator").locate_file(_WEIGHTS)
        except PackageNotFoundError:
            raise UnavailableError(
                "the policy expert reads its weights from MetaDrive's package; "
                "run `pip install --no-deps metadrive-simulator==0.4.3`"
            ) from None
        with np.load(str(path)) as weights:
            self._layers = [
                (weights[f"default_policy/{name}/kernel"], weights[f"default_policy/{name}/bias"])
                for name in _LAYERS
            ]

    def reset(self, seed: int | None = None) -> None:
        """It has no memory and draws nothing."""

    def act(self, observation: Any, info: Mapping[str, Any] | None = None) -> NDArray[np.float32]:
        """The action for one observation, or a row of them for each row of observations."""
        values = np.array(observation, np.float32)
        values[..., _MIRRORED] = 1 - values[..., _MIRRORED]
        for weights, bias in self._layers[:-1]:
            values = np.tanh(values @ weights + bias)
        weights, bias = self._layers[-1]
        action: NDArray[np.float32] = (values @ weights + bias)[..., :2].clip(-1, 1)
        return action
