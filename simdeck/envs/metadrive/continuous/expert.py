"""The policy `expert`: the PPO driver whose weights come with MetaDrive."""

from collections.abc import Mapping
from importlib.metadata import PackageNotFoundError, distribution
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from simdeck.envs.metadrive.continuous.drivers import require_usual_interface
from simdeck.errors import ConfigError, UnavailableError

_WEIGHTS = "metadrive/examples/ppo_expert/expert_weights.npz"
_LAYERS = ("fc_1", "fc_2", "fc_out")
_LIDAR = {"num_others": 4, "num_lasers": 240, "distance": 50, "add_others_navi": False}
_SIZE = 275
_MIRRORED = [10, 15]  # It was trained when the checkpoints' sideways offsets had the other sign.


class ExpertPolicy:
    """MetaDrive's trained driver, acting on its mean. Its weights are read from the installed package.

    Args:
        env_options: The env's options, as `env.options.model_dump()` gives them.

    Raises:
        ConfigError: The env's sensors or actions are not those that it was trained with.
        UnavailableError: MetaDrive is not installed.
    """

    reads_env_observation = True

    def __init__(
        self,
        observation_space: spaces.Space[Any],
        action_space: spaces.Space[Any],
        env_options: Mapping[str, Any],
    ) -> None:
        lidar = require_usual_interface("expert", action_space, env_options)
        for name, wanted in _LIDAR.items():
            if getattr(lidar, name) != wanted:
                raise ConfigError(
                    "the policy expert was trained with another lidar; "
                    f"set env.vehicle_config.lidar.{name}: {wanted}"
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
        values = np.array(observation, np.float32)[..., :_SIZE]  # A user's features may follow.
        values[..., _MIRRORED] = 1 - values[..., _MIRRORED]
        for weights, bias in self._layers[:-1]:
            values = np.tanh(values @ weights + bias)
        weights, bias = self._layers[-1]
        action: NDArray[np.float32] = (values @ weights + bias)[..., :2].clip(-1, 1)
        return action
