"""A group's share of the envs: its rows of their arrays, as tensors on the learner's device."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from simdeck.core.rows import Indices
from simdeck.core.spaces import Tree
from simdeck.integrations.rows import RowStep
from simdeck.learners.base import Task
from simdeck.learners.own.blueprint import Blueprint
from simdeck.learners.own.networks import Policy


class Share:
    """What a group of agents is built from.

    Args:
        task: What is to be learnt.
        numbers: The group's rows.
        device: Where its tensors are.
        seed: For its weights and its draws.
    """

    def __init__(self, task: Task, numbers: Indices, device: Any, seed: int) -> None:
        self.task, self.device, self.seed = task, device, seed
        self.count = len(numbers)
        self.rows = slice(None) if self.count == task.rows else numbers
        """Indexes an array of all rows. A slice copies nothing."""
        self.state_size = task.state_size
        self.was_masked = False
        """Whether the envs have given it a mask."""
        self._numbers, self._envs = numbers, numbers // max(len(task.agents), 1)
        self._tree = Tree(task.observation_space)

    def new_policy(self) -> Policy:
        policy = Policy(Blueprint.of(self.task))
        policy.take_scales(self.task.observation_space, self.task.action_space)
        return policy

    def tensor(self, array: NDArray[Any]) -> Tensor:
        return torch.as_tensor(array, device=self.device)

    def arrays(self, observations: Any) -> list[Tensor]:
        """The group's rows of each array of the observations."""
        return [self.tensor(each[self.rows]) for each in self._tree.flatten(observations)]

    def own_masks(self, masks: NDArray[np.bool_] | None) -> Tensor | None:
        self.was_masked |= masks is not None
        return None if masks is None else self.tensor(masks[self.rows])

    def own_states(self, states: Any, positions: Any = slice(None)) -> Tensor | None:
        """From a global state for each env, one for each of the group's rows."""
        if states is None:
            return None
        return self.tensor(states[self._envs[positions]]).flatten(1).float()

    def at_the_end(
        self, step: RowStep, states: Any, positions: Indices
    ) -> tuple[list[Tensor], Tensor | None]:
        """The last observations and states of some of the group's rows, whose episodes this step ended."""
        last = self._tree.stack([step.last_observations[row] for row in self._numbers[positions].tolist()])
        if states is not None:
            states = states.copy()
            for env, state in step.last_states.items():
                states[env] = state
        return [self.tensor(each) for each in self._tree.flatten(last)], self.own_states(states, positions)
