"""Stable-Baselines3's PPO and DQN."""

import numbers
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from gymnasium import spaces
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import KVWriter, Logger
from stable_baselines3.common.save_util import load_from_zip_file

from simdeck.config.train import TrainOptions
from simdeck.errors import ConfigError, did_you_mean
from simdeck.integrations.sb3 import SB3VecEnv
from simdeck.integrations.tensors import usable_device
from simdeck.learners.base import Actor, Task, check_actions
from simdeck.learners.experience import Experience
from simdeck.learners.sb3.arguments import (
    ALGORITHMS,
    arguments_for,
    check_buffer,
    given_arguments,
)

MODEL = "model.zip"
_LOG_EVERY_STEPS = 500


class Learner:
    package = "stable-baselines3"

    def __init__(self, task: Task, experience: Experience, writer: Any, folder: Path, seed: int) -> None:
        self._options = task.options
        algorithm, device = ALGORITHMS[task.options.algorithm], usable_device(task.options.device)
        with _blaming_hyperparameters():
            self._model = algorithm(
                env=SB3VecEnv(experience), seed=seed, device=device, **arguments_for(task)
            )
        self._model.set_logger(Logger(None, [_Scalars(writer)]))

    @staticmethod
    def check_names(options: TrainOptions) -> None:
        given_arguments(options)

    @staticmethod
    def check(task: Task) -> None:
        check_actions(task, (spaces.MultiDiscrete, spaces.MultiBinary))
        _network(task)
        check_buffer(task)

    def learn(self, between_updates: Callable[[], None]) -> None:
        remaining = self._options.steps - self._model.num_timesteps
        self._model.learn(remaining, _Hooks(between_updates), log_interval=None, reset_num_timesteps=False)
        self._model.dump_logs()

    def save(self, folder: Path) -> None:
        # Buffer classes are left out, so that the file loads where simdeck is not installed.
        self._model.save(folder / MODEL, exclude=["rollout_buffer_class", "replay_buffer_class"])

    def load(self, folder: Path, steps: int) -> None:
        model = self._model
        model.set_parameters(_parameters(folder, model.device))
        model.num_timesteps = steps
        if self._options.algorithm == "dqn":
            model.learning_starts += steps  # The replay buffer starts empty again.

    def close(self) -> None:
        pass

    @staticmethod
    def load_actor(task: Task, folder: Path) -> Actor:
        network = _network(task)
        network.load_state_dict(_parameters(folder, "cpu")["policy"])
        return lambda observation, best: network.predict(observation, deterministic=best)[0]


class _Hooks(BaseCallback):  # type: ignore[misc]
    def __init__(self, between_updates: Callable[[], None]) -> None:
        super().__init__()
        self._between_updates = between_updates
        self._logged_at = 0

    def _on_rollout_start(self) -> None:
        if self.model.num_timesteps >= self._logged_at + _LOG_EVERY_STEPS:
            self._logged_at = self.model.num_timesteps
            self.model.dump_logs()
        self._between_updates()

    def _on_step(self) -> bool:
        buffer = getattr(self.model, "rollout_buffer", None)
        if buffer is not None and hasattr(buffer, "acted"):
            buffer.acted[buffer.pos] = [not info.get("idle") for info in self.locals["infos"]]
        return True


class _Scalars(KVWriter):  # type: ignore[misc]
    def __init__(self, writer: Any) -> None:
        self._writer = writer

    def write(self, key_values: dict[str, Any], key_excluded: dict[str, Any], step: int = 0) -> None:
        for key, value in key_values.items():
            if isinstance(value, numbers.Real) and "tensorboard" not in key_excluded[key]:
                self._writer.add_scalar(key, value, step)


def _network(task: Task) -> Any:
    """The library's policy alone, which needs neither envs nor buffers."""
    arguments = arguments_for(task)
    network, names = arguments["policy"], ALGORITHMS[task.options.algorithm].policy_aliases
    if isinstance(network, str) and network not in names:
        raise ConfigError(
            f"train.hyperparameters.policy: unknown policy {network}{did_you_mean(network, names)}"
        )
    keywords = arguments["policy_kwargs"] | ({"use_sde": True} if arguments.get("use_sde") else {})
    with _blaming_hyperparameters():
        return names.get(network, network)(
            task.network_input().space, task.action_space, lambda _: 0.0, **keywords
        )


def _parameters(folder: Path, device: Any) -> Any:
    # Without the pickled settings, which the config has too.
    return load_from_zip_file(folder / MODEL, load_data=False, device=device)[1]


@contextmanager
def _blaming_hyperparameters() -> Iterator[None]:
    try:
        yield
    except ConfigError:
        raise
    except (AssertionError, NotImplementedError, TypeError, ValueError, MemoryError) as error:
        raise ConfigError(f"train.hyperparameters: Stable-Baselines3 refused them: {error}") from error
