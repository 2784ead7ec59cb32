"""What an algorithm of simdeck's own stands on: its groups, checks, checkpoints and actors."""

import math
from abc import abstractmethod
from pathlib import Path
from typing import Any

import numpy as np
import torch
from gymnasium import spaces

from simdeck.config.train import TrainOptions
from simdeck.core.seeds import derived_seeds
from simdeck.core.spaces import Tree
from simdeck.errors import ConfigError
from simdeck.learners.base import Actor, ActorRows, ActorState, BatchActor, Normaliser, Task
from simdeck.learners.checks import check_memory, check_network_actions
from simdeck.learners.own import storage
from simdeck.learners.own.blueprint import Blueprint
from simdeck.learners.own.options import PPOOptions
from simdeck.learners.own.share import Share
from simdeck.learners.torch_learner import TorchLearner, apart_from_training, arrays_of, torch_threads

_MINIBATCHES = 8
_INPUTS_FOR_A_THREAD = 16_384
"""In a minibatch. With fewer, threads cost more than they save."""
_MOST_THREADS = 8


class GroupLearner(TorchLearner):
    """Base class of a learner that has a torch module, with a `policy`, for each group of agents."""

    @abstractmethod
    def new_group(self, share: Share) -> Any:
        """The module of one group. All that its `state_dict` holds is saved in each checkpoint."""

    def build(self) -> None:
        rows = self.task.rows_by_group()
        seeds = derived_seeds(self.seed, count=len(rows))
        self._shares = [
            Share(self.task, own, self.device, seed) for own, seed in zip(rows.values(), seeds, strict=True)
        ]
        with apart_from_training():
            self.groups = dict(zip(rows, map(self.new_group, self._shares), strict=True))

    def default_threads(self) -> int:
        settings = self.task.hyperparameters
        wanted = settings.batch_size * _input_size(Blueprint.of(self.task)) // _INPUTS_FOR_A_THREAD
        return int(max(1, min(wanted, _MOST_THREADS, torch.get_num_threads())))

    def global_states(self) -> Any:
        """Each env's, if the algorithm uses them, and otherwise None."""
        return self.experience.state() if self.task.state_size else None

    def log_update(self, group: str, figures: dict[str, float]) -> None:
        suffix = f"/{group}" if len(self.groups) > 1 else ""
        for name, value in figures.items():
            self.log(f"train/{name}{suffix}", value, self.experience.steps)

    @classmethod
    def wanted_rows(cls, options: TrainOptions) -> int:
        settings = (options.hyperparameter_model or PPOOptions).parse(options.hyperparameters).model_dump()
        return math.ceil(_MINIBATCHES * settings["batch_size"] / settings["n_steps"])

    @classmethod
    def check(cls, task: Task) -> None:
        check_network_actions(task)
        blueprint, settings = Blueprint.of(task), task.hyperparameters
        for image in blueprint.images:
            blueprint.convolved_size(image)
        if task.options.cost_limit is None and "cost_learning_rate" in settings.changed(*vars(settings)):
            raise ConfigError(
                "train.hyperparameters.cost_learning_rate has no effect without train.cost_limit"
            )
        # An update holds the rollout twice.
        stride = blueprint.network.image_stride
        check_memory(task, 2 * settings.n_steps * task.rows // stride**2, "n_steps")

    def save(self, folder: Path) -> None:
        masked = any(share.was_masked for share in self._shares)
        contents = storage.Contents(
            blueprint=Blueprint.of(self.task), groups=tuple(self.groups), masked=masked
        )
        storage.write_groups(folder, contents, list(self.groups.values()))

    def load(self, folder: Path, steps: int) -> None:
        for name, group in self.groups.items():
            group.load_state_dict(storage.read_tensors(folder, name))

    def load_weights(self, folder: Path) -> None:
        """The policy, and the critic too if it has the same inputs and outputs."""
        for name, group in self.groups.items():
            group.policy.load_state_dict(storage.read_tensors(folder, name, "policy."))
            critic = storage.read_tensors(folder, name, "critic.")
            if critic and _shapes(critic) == _shapes(group.critic.state_dict()):
                group.critic.load_state_dict(critic)

    def weights(self) -> dict[str, Any]:
        return {
            f"{name}.{key}" if len(self.groups) > 1 else key: values
            for name, group in self.groups.items()
            for key, values in arrays_of(group).items()
        }

    @classmethod
    def load_batch_actor(cls, task: Task, folder: Path, deterministic: bool) -> BatchActor:
        policy, tree = storage.read_policy(folder, task.group), Tree(task.observation_space)

        def act(observations: Any, state: ActorRows) -> Any:
            with torch_threads(1), torch.inference_mode():  # More threads would change the rounding.
                features = policy.perceive(policy.encode(map(torch.tensor, tree.flatten(observations))))
                memory = tuple(map(torch.from_numpy, state.memory)) or policy.blank_memory(len(features))
                features, memory = policy.recall(features, memory)
                masks = None if state.action_masks is None else torch.from_numpy(state.action_masks)
                distribution = policy.distribution(features, masks)
                if state.draws is None:
                    actions = distribution.best()
                else:
                    actions = distribution.sample(torch.from_numpy(policy.head.noise(state.draws)))
                state.memory = tuple(each.numpy() for each in memory)
                return policy.head.for_env(actions).numpy()

        return act

    @classmethod
    def load_actor(cls, task: Task, folder: Path) -> Actor:
        act_rows, tree = cls.load_batch_actor(task, folder, True), Tree(task.observation_space)
        size = spaces.flatdim(task.action_space)

        def act(observation: Any, state: ActorState) -> Any:
            mask = state.action_mask()
            draws = None if state.deterministic else state.random.random((1, size))
            rows = ActorRows(draws, None if mask is None else mask[None], state.memory or ())
            action = act_rows(tree.stack([observation]), rows)[0]
            state.memory = rows.memory
            return action

        return act

    @classmethod
    def export(cls, folder: Path, group: str | None, normalisers: list[Normaliser]) -> bytes:
        from simdeck.learners.own.export import as_onnx

        return as_onnx(storage.read_policy(folder, group), storage.read_contents(folder).masked, normalisers)


def _input_size(blueprint: Blueprint) -> int:
    stride = blueprint.network.image_stride
    return blueprint.vector_size + sum(math.prod(image.image_shape(stride)) for image in blueprint.images)


def _shapes(tensors: dict[str, Any]) -> dict[str, Any]:
    return {name: np.shape(each) for name, each in tensors.items()}
