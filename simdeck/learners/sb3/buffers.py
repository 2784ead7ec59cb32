"""Buffers for a policy that several agents share. They leave out the steps of an agent that only waited."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from gymnasium import Space, spaces
from stable_baselines3.common.buffers import DictReplayBuffer, DictRolloutBuffer, ReplayBuffer, RolloutBuffer

from simdeck.errors import ConfigError


class _ActedRollouts:
    acted: Any
    """By step and row. `add` is not given the infos, so a callback fills it."""

    def reset(self: Any) -> None:
        super().reset()  # type: ignore[misc]
        self.acted = np.ones((self.buffer_size, self.n_envs), np.bool_)

    def get(self: Any, batch_size: int | None = None) -> Iterator[Any]:
        next(super().get(1))  # type: ignore[misc]  # It flattens the arrays.
        indices = np.random.permutation(np.flatnonzero(self.swap_and_flatten(self.acted)))
        # Even parts, since a last batch of one or two would weigh as much as a full one.
        for part in np.array_split(indices, -(-len(indices) // (batch_size or len(indices)))):
            yield self._get_samples(part)


class _ActedReplays:
    """One column, to which each row that acted adds its step."""

    def __init__(self, *arguments: Any, n_envs: int, **keywords: Any) -> None:
        super().__init__(*arguments, n_envs=1, **keywords)  # type: ignore[call-arg]

    def add(self, *arguments: Any) -> None:
        for row, info in enumerate(arguments[-1]):
            if not info.get("idle"):
                super().add(*(_only(each, row) for each in arguments))  # type: ignore[misc]


class SharedRolloutBuffer(_ActedRollouts, RolloutBuffer):  # type: ignore[misc]
    pass


class SharedDictRolloutBuffer(_ActedRollouts, DictRolloutBuffer):  # type: ignore[misc]
    pass


class SharedReplayBuffer(_ActedReplays, ReplayBuffer):  # type: ignore[misc]
    pass


class SharedDictReplayBuffer(_ActedReplays, DictReplayBuffer):  # type: ignore[misc]
    pass


def shared_policy_buffer(algorithm: str, space: Space[Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """The argument that chooses the buffer."""
    is_dict = isinstance(space, spaces.Dict)
    if algorithm == "ppo":
        return {"rollout_buffer_class": SharedDictRolloutBuffer if is_dict else SharedRolloutBuffer}
    if given.get("n_steps", 1) > 1 or given.get("optimize_memory_usage"):
        raise ConfigError(
            "train.hyperparameters: n_steps and optimize_memory_usage need each step to follow the last "
            "in the buffer, and with several agents it does not"
        )
    return {"replay_buffer_class": SharedDictReplayBuffer if is_dict else SharedReplayBuffer}


def _only(batch: Any, row: int) -> Any:
    if isinstance(batch, dict):
        return {name: part[row : row + 1] for name, part in batch.items()}
    return batch[row : row + 1]
