"""The learner for Stable-Baselines3, sb3-contrib, and any algorithm that subclasses theirs."""

import inspect
import numbers
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import KVWriter, Logger
from stable_baselines3.common.save_util import load_from_zip_file, recursive_getattr

from simdeck.config.train import TrainOptions
from simdeck.core.checks import finite_number
from simdeck.errors import ConfigError
from simdeck.integrations.sb3 import SB3VecEnv
from simdeck.learners.base import Actor, ActorState, ScalarLog, Task
from simdeck.learners.builtin import SB3_ALGORITHMS
from simdeck.learners.checks import check_network_actions
from simdeck.learners.experience import Experience
from simdeck.learners.sb3.arguments import algorithm_class, arguments_for, check_buffer, given_arguments
from simdeck.learners.sb3.buffers import ActedRollouts, leave_out_waiting
from simdeck.learners.sb3.envs import SpacesOnly, TrainingVecEnv, with_images_as_they_are
from simdeck.learners.torch_learner import TorchLearner, apart_from_training, arrays_of, seeded
from simdeck.registry import import_object

MODEL = "model.zip"
_LOG_EVERY_STEPS = 500


class SB3Learner(TorchLearner):
    """Runs an algorithm's own `learn` over simdeck's envs."""

    def build(self) -> None:
        is_known = self.task.options.algorithm in SB3_ALGORITHMS
        envs = (TrainingVecEnv if is_known else SB3VecEnv)(self.experience)
        self.model = _model(self.task, envs, seed=self.seed, device=self.device)
        self.model.set_logger(Logger(None, [_Scalars(self.log)]))

    @classmethod
    def check_options(cls, options: TrainOptions) -> None:
        super().check_options(options)
        given_arguments(options)

    @classmethod
    def check(cls, task: Task) -> None:
        check_network_actions(task)
        check_buffer(task)
        _model_without_envs(task)

    def learn(self, between_updates: Callable[[], None]) -> None:
        _fuse_optimisers(self.model)
        remaining = self.task.options.steps - self.model.num_timesteps
        hooks = _Hooks(self.experience, between_updates)
        self.model.learn(remaining, hooks, log_interval=None, reset_num_timesteps=False)
        _check_losses(self.model)
        self.model.dump_logs()

    def save(self, folder: Path) -> None:
        # Buffer classes are left out, so that the file loads where simdeck is not installed.
        self.model.save(folder / MODEL, exclude=["rollout_buffer_class", "replay_buffer_class"])

    def load(self, folder: Path, steps: int) -> None:
        model = self.model
        parameters, variables = _stored(folder, model.device)
        model.set_parameters(parameters)
        for name, value in variables.items():  # Such as SAC's entropy coefficient.
            if value is not None:
                recursive_getattr(model, name).data = value.data
        model.num_timesteps = steps
        if hasattr(model, "learning_starts"):
            model.learning_starts += steps  # The replay buffer starts empty again.
        _follow_policy(model)

    def load_weights(self, folder: Path) -> None:
        self.model.policy.load_state_dict(_stored(folder, self.model.device)[0]["policy"])
        _follow_policy(self.model)

    def weights(self) -> dict[str, Any]:
        return arrays_of(self.model.policy)

    @classmethod
    def load_actor(cls, task: Task, folder: Path) -> Actor:
        """The policy on the CPU. Loading it unpickles no code."""
        network = _model_without_envs(task).policy
        network.load_state_dict(_stored(folder, "cpu")[0]["policy"])
        takes_masks = "action_masks" in inspect.signature(network.predict).parameters

        def act(observation: Any, state: ActorState) -> Any:
            masks = {"action_masks": state.action_mask()} if takes_masks else {}
            action, state.memory = network.predict(
                observation, state.memory, deterministic=state.deterministic, **masks
            )
            return action

        return seeded(act)


class _Hooks(BaseCallback):  # type: ignore[misc]
    """Gives the trainer its turn before each rollout, and tells a shared buffer which agents acted."""

    def __init__(self, experience: Experience, between_updates: Callable[[], None]) -> None:
        super().__init__()
        self._experience = experience
        self._between_updates = between_updates
        self._logged_at = 0

    def _on_rollout_start(self) -> None:
        _check_losses(self.model)
        if self.model.num_timesteps >= self._logged_at + _LOG_EVERY_STEPS:
            self._logged_at = self.model.num_timesteps
            self.model.dump_logs()
        self._between_updates()
        self._acting = self._experience.live

    def _on_step(self) -> bool:
        if isinstance(buffer := getattr(self.model, "rollout_buffer", None), ActedRollouts):
            buffer.acted[buffer.pos], self._acting = self._acting, self._experience.live  # type: ignore[attr-defined]
        return True


class _Scalars(KVWriter):  # type: ignore[misc]
    """Passes the library's logged numbers on to the run's log."""

    def __init__(self, log: ScalarLog) -> None:
        self._log = log

    def write(self, key_values: dict[str, Any], key_excluded: dict[str, Any], step: int = 0) -> None:
        for key, value in key_values.items():
            if isinstance(value, numbers.Real) and "tensorboard" not in key_excluded[key]:
                self._log(key, float(value), step)


def _model(task: Task, envs: Any, **settings: Any) -> Any:
    arguments = arguments_for(task) | settings
    try:
        model = algorithm_class(task.options)(env=with_images_as_they_are(envs), **arguments)
    except (AssertionError, NotImplementedError, TypeError, ValueError, MemoryError) as error:
        raise ConfigError(f"train.hyperparameters: Stable-Baselines3 refused them: {error}") from error
    if task.multi_agent:
        leave_out_waiting(model)
    return model


def _model_without_envs(task: Task) -> Any:
    """The algorithm itself builds the network, since each passes its policy other arguments."""
    least = {"buffer_size": task.rows} if "buffer_size" in arguments_for(task) else {}
    with apart_from_training(), warnings.catch_warnings(action="ignore"):  # They would be about batch sizes.
        return _model(task, SpacesOnly(task), device="cpu", **least)


def _stored(folder: Path, device: Any) -> tuple[Any, Any]:
    """The state dicts and the lone tensors, without the pickled settings, which the config has too."""
    _, parameters, variables = load_from_zip_file(folder / MODEL, load_data=False, device=device)
    return parameters, variables or {}


def _follow_policy(model: Any) -> None:
    """ARS searches on a vector of its own, which it does not renew when its policy is loaded."""
    if hasattr(model, "zero_policy") and isinstance(model, import_object(SB3_ALGORITHMS["ars"][0])):
        model.weights = torch.nn.utils.parameters_to_vector(model.policy.parameters()).detach()


def _check_losses(model: Any) -> None:
    for name, value in model.logger.name_to_value.items():
        if name.endswith("loss"):
            finite_number(value, f"the learner's {name.removeprefix('train/')}")


def _fuse_optimisers(model: Any) -> None:
    """Adam's default on the CPU is a Python loop over tensors, which costs as much as a small network."""
    for name in model._get_torch_save_params()[0]:
        if (
            type(optimiser := recursive_getattr(model, name)) is torch.optim.Adam
            and model.device.type == "cpu"
        ):
            for group in optimiser.param_groups:
                if group["fused"] is None and group["foreach"] is None:
                    group["fused"] = True
