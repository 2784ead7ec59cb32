"""Buffers for a policy that several agents share. They leave out the steps of an agent that only waited."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from stable_baselines3.common.buffers import NStepReplayBuffer

from simdeck.core import info_keys
from simdeck.errors import ConfigError


class ActedRollouts:
    """Mixin of a rollout buffer that samples only the steps in which an agent acted."""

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


class _ActedSequences(ActedRollouts):
    """A recurrent buffer's batches are runs of steps, so waiting is masked there as padding is."""

    def get(self: Any, batch_size: int | None = None) -> Iterator[Any]:
        batches = super(ActedRollouts, self).get(batch_size)  # type: ignore[misc]
        return (batch for batch in batches if batch.mask.sum() > 1)  # One step has no standard deviation.

    def _get_samples(self: Any, indices: Any, *arguments: Any) -> Any:
        batch = super()._get_samples(indices, *arguments)  # type: ignore[misc]
        acted = self.swap_and_flatten(self.acted)[indices].astype(np.float32)
        return batch._replace(mask=self.pad_and_flatten(acted))


class _ActedReplays:
    """Mixin of a replay buffer with one column, to which each row that acted adds its step."""

    def add(self, *arguments: Any) -> None:
        for row, info in enumerate(arguments[-1]):
            if not info.get(info_keys.IDLE):
                super().add(*(_only(each, row) for each in arguments))  # type: ignore[misc]


def leave_out_waiting(model: Any) -> None:
    """Give a model a buffer of the class that it chose, but which leaves out the steps of waiting agents."""
    if (buffer := getattr(model, "rollout_buffer", None)) is not None:
        is_recurrent = hasattr(buffer, "hidden_state_shape")
        # Its settings are copied, since each class of buffer has a constructor of its own.
        shared: Any = object.__new__(_mixed(_ActedSequences if is_recurrent else ActedRollouts, type(buffer)))
        vars(shared).update(vars(buffer))
        model.rollout_buffer = shared
    elif (buffer := getattr(model, "replay_buffer", None)) is not None:
        if isinstance(buffer, NStepReplayBuffer) or buffer.optimize_memory_usage:
            raise ConfigError(
                "train.hyperparameters: n_steps and optimize_memory_usage need each step to follow the last "
                "in the buffer, and with several agents it does not"
            )
        spaces = model.observation_space, model.action_space
        model.replay_buffer = _mixed(_ActedReplays, type(buffer))(
            model.buffer_size, *spaces, device=model.device, n_envs=1, **model.replay_buffer_kwargs
        )
    else:
        raise ConfigError(f"train.algorithm: {type(model).__name__} cannot train several agents at once")


def _mixed(mixin: type, buffer_class: type) -> type:
    return type(buffer_class.__name__, (mixin, buffer_class), {})


def _only(batch: Any, row: int) -> Any:
    if isinstance(batch, dict):
        return {name: part[row : row + 1] for name, part in batch.items()}
    return batch[row : row + 1]
