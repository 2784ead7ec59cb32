"""The learner for Stable-Baselines3, sb3-contrib, and any algorithm that subclasses theirs."""

import numbers
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import cloudpickle
import torch
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import KVWriter, Logger
from stable_baselines3.common.off_policy_algorithm import OffPolicyAlgorithm
from stable_baselines3.common.on_policy_algorithm import OnPolicyAlgorithm
from stable_baselines3.common.save_util import load_from_zip_file, recursive_getattr

from simdeck.config.train import TrainOptions
from simdeck.core.checks import finite_number
from simdeck.errors import ConfigError
from simdeck.learners.base import Actor, BatchActor, ScalarLog, Task
from simdeck.learners.builtin import SB3_ALGORITHMS
from simdeck.learners.checks import check_network_actions
from simdeck.learners.experience import Experience
from simdeck.learners.replay import load_arrays, save_arrays
from simdeck.learners.sb3.actors import Actors
from simdeck.learners.sb3.arguments import algorithm_class, arguments_for, check_buffer, given_arguments
from simdeck.learners.sb3.buffers import MASKS, Rollouts, refill, replay_arrays, store_singly
from simdeck.learners.sb3.envs import SpacesOnly, TrainingVecEnv, with_images_as_they_are
from simdeck.learners.sb3.masking import Masking
from simdeck.learners.torch_learner import TorchLearner, apart_from_training, arrays_of
from simdeck.registry import import_object
from simdeck.registry.imports import import_source, split_import_path

MODEL = "model.zip"
_LOG_EVERY_STEPS = 500


class SB3Learner(TorchLearner):
    """Runs an algorithm's own `learn` over simdeck's envs."""

    def build(self) -> None:
        options = self.task.options
        envs = TrainingVecEnv(
            self.experience,
            whole_infos=options.algorithm not in SB3_ALGORITHMS,
            explores=issubclass(algorithm_class(options), OffPolicyAlgorithm),
        )
        self.model = _model(self.task, envs, seed=self.seed, device=self.device)
        self.model.set_logger(Logger(None, [_Scalars(self.log)]))
        self._masking = Masking(self.model)
        if self.task.multi_agent and isinstance(self.model, OffPolicyAlgorithm):
            store_singly(self.model, self._masking)

    @classmethod
    def check_options(cls, options: TrainOptions) -> None:
        super().check_options(options)
        given_arguments(options)

    @classmethod
    def check(cls, task: Task) -> None:
        check_network_actions(task)
        check_buffer(task)
        model = _model_without_envs(task)
        if task.multi_agent and isinstance(model, OffPolicyAlgorithm):
            store_singly(model, Masking(model))

    def learn(self, between_updates: Callable[[], None]) -> None:
        _fuse_optimisers(self.model)
        remaining = self.task.options.steps - self.model.num_timesteps
        hooks = _Hooks(self.experience, self._masking, between_updates)
        self.model.learn(remaining, hooks, log_interval=None, reset_num_timesteps=False)
        _check_losses(self.model)
        self.model.dump_logs()

    def save(self, folder: Path) -> None:
        # Buffer classes are left out, so that the file loads where simdeck is not installed.
        with _files_by_value(self.task.options):
            self.model.save(folder / MODEL, exclude=["rollout_buffer_class", "replay_buffer_class"])
        if isinstance(self.model, OffPolicyAlgorithm):
            save_arrays(folder, replay_arrays(self.model.replay_buffer))

    def load(self, folder: Path, steps: int) -> None:
        model = self.model
        parameters, variables = _stored(folder, model.device)
        model.set_parameters(parameters)
        for name, value in variables.items():  # Such as SAC's entropy coefficient.
            if value is not None:
                recursive_getattr(model, name).data = value.data
        model.num_timesteps = steps
        if isinstance(model, OffPolicyAlgorithm):
            if not (stored := load_arrays(folder)):
                model.learning_starts += steps  # The buffer starts empty again.
            elif MASKS in stored:
                store_singly(model, self._masking)
            refill(model.replay_buffer, stored)
        _follow_policy(model)

    def load_weights(self, folder: Path) -> None:
        self.model.policy.load_state_dict(_stored(folder, self.model.device)[0]["policy"])
        _follow_policy(self.model)

    def weights(self) -> dict[str, Any]:
        return arrays_of(self.model.policy)

    @classmethod
    def load_actor(cls, task: Task, folder: Path) -> Actor:
        """The policy on the CPU. Loading it unpickles no code."""
        return _actors(task, folder).for_one()

    @classmethod
    def load_batch_actor(cls, task: Task, folder: Path, deterministic: bool) -> BatchActor | None:
        return _actors(task, folder).for_rows(deterministic)


def _actors(task: Task, folder: Path) -> Actors:
    model = _model_without_envs(task)
    model.policy.load_state_dict(_stored(folder, "cpu")[0]["policy"])
    return Actors(model)


class _Hooks(BaseCallback):  # type: ignore[misc]
    """Gives the trainer its turn before each rollout, and tells network and buffer who may do what."""

    def __init__(self, experience: Experience, masking: Masking, between_updates: Callable[[], None]) -> None:
        super().__init__()
        self._experience = experience
        self._masking = masking
        self._between_updates = between_updates
        self._logged_at = 0
        self._acted: list[Any] = []
        self._masks: list[Any] = []

    def _on_training_start(self) -> None:
        self._expect_masks()

    def _on_rollout_start(self) -> None:
        _check_losses(self.model)
        if self.model.num_timesteps >= self._logged_at + _LOG_EVERY_STEPS:
            self._logged_at = self.model.num_timesteps
            self.model.dump_logs()
        self._between_updates()
        self._masking.source = self._experience.action_masks
        self._acted, self._masks = [], []
        self._on_step()

    def _on_step(self) -> bool:
        self._acted.append(self._experience.live)
        self._masks.append(self._experience.action_masks())
        return True

    def _on_rollout_end(self) -> None:
        self._masking.allow(None)
        self._expect_masks()
        if isinstance(model := self.model, OnPolicyAlgorithm):
            Rollouts.follow(model, self._masking, self._acted[:-1], self._masks[:-1])

    def _expect_masks(self) -> None:
        if isinstance(self.model, OffPolicyAlgorithm) and self._experience.action_masks() is not None:
            store_singly(self.model, self._masking)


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
    if task.multi_agent and not isinstance(model, OnPolicyAlgorithm | OffPolicyAlgorithm):
        raise ConfigError(f"train.algorithm: {type(model).__name__} cannot train several agents at once")
    return model


def _model_without_envs(task: Task) -> Any:
    """The algorithm itself builds the network, since each passes its policy other arguments."""
    least = {"buffer_size": task.rows} if "buffer_size" in arguments_for(task) else {}
    with apart_from_training(), warnings.catch_warnings(action="ignore"):  # They would be about batch sizes.
        return _model(task, SpacesOnly(task), device="cpu", **least)


@contextmanager
def _files_by_value(options: TrainOptions) -> Iterator[None]:
    """Pickle the code of `file.py:Class` itself, since no other program knows that module's name."""
    paths = _file_paths({"algorithm": options.algorithm, **options.hyperparameters})
    with ExitStack() as registered:
        for module in {import_source(split_import_path(path)[0]) for path in paths}:
            cloudpickle.register_pickle_by_value(module)
            registered.callback(cloudpickle.unregister_pickle_by_value, module)
        yield


def _file_paths(value: Any) -> list[str]:
    if isinstance(value, Mapping):
        return [path for each in value.values() for path in _file_paths(each)]
    return [value] if isinstance(value, str) and ".py:" in value else []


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
        optimiser = recursive_getattr(model, name)
        if type(optimiser) is torch.optim.Adam and model.device.type == "cpu":
            for group in optimiser.param_groups:
                if group["fused"] is None and group["foreach"] is None:
                    group["fused"] = True
