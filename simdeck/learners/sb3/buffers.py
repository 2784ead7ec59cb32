"""Views of Stable-Baselines3's buffers, which leave out the steps of waiting agents and keep action masks."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from stable_baselines3.common.buffers import NStepReplayBuffer

from simdeck.core import info_keys
from simdeck.core.masks import Masks
from simdeck.core.step import Info
from simdeck.errors import ConfigError
from simdeck.integrations.old_gym import TIME_LIMIT
from simdeck.learners.sb3.envs import ACTION_TAKEN, NEXT_MASK
from simdeck.learners.sb3.masking import Masking

MASKS = "next_masks"
_REPLAYED = ("observations", "next_observations", "actions", "rewards", "dones", "timeouts", MASKS)


class _View:
    """Stands for a buffer of any class. What a subclass does not define is the buffer's."""

    buffer: Any
    _masking: Masking

    def __init__(self, buffer: Any, masking: Masking) -> None:
        vars(self).update(buffer=buffer, _masking=masking)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.buffer, name)

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self.buffer, name, value)

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """sb3-contrib asserts its buffers' classes."""
        return type(self.buffer)


class Rollouts(_View):
    """A rollout buffer that samples only the steps in which an agent acted, each under its mask."""

    @classmethod
    def follow(
        cls, model: Any, masking: Masking, acted: Sequence[Any], masks: Sequence[Masks | None]
    ) -> None:
        """Prepare the update after a rollout, given who acted in each of its steps and under which masks."""
        given = next((each for each in masks if each is not None), None)
        if type(model.rollout_buffer) is not cls:
            if given is None and np.all(acted):
                return
            model.rollout_buffer = cls(model.rollout_buffer, masking)
        buffer = model.rollout_buffer
        buffer.acted = buffer.swap_and_flatten(np.stack(acted)).ravel()
        buffer.masks, buffer.stride = None, getattr(model, "sub_sampling_factor", 1)  # TRPO thins a batch.
        if given is not None:
            whole = [np.ones_like(given) if each is None else each for each in masks]
            buffer.masks = buffer.swap_and_flatten(np.stack(whole))

    def get(self, batch_size: int | None = None) -> Iterator[Any]:
        next(self.buffer.get(1))  # It flattens the arrays.
        is_recurrent = hasattr(self.buffer, "hidden_state_shape")
        return self._sequences(batch_size) if is_recurrent else self._steps(batch_size)

    def _steps(self, batch_size: int | None) -> Iterator[Any]:
        indices = np.random.permutation(np.flatnonzero(self.acted))
        # Even parts, since a last batch of one or two would weigh as much as a full one.
        for part in np.array_split(indices, -(-len(indices) // (batch_size or len(indices)))):
            if self.masks is not None:
                self._masking.allow(self.masks[part][:: self.stride])
            yield self.buffer._get_samples(part)

    def _sequences(self, batch_size: int | None) -> Iterator[Any]:
        """A recurrent buffer's batches are runs of steps, so waiting is left out as padding is."""
        count = len(self.acted)
        indices = np.roll(np.arange(count), -np.random.randint(count))
        begins_row = (np.arange(count) % self.buffer_size == 0)[:, None]
        for part in np.split(indices, range(batch_size or count, count, batch_size or count)):
            batch = self.buffer._get_samples(part, begins_row)
            batch = batch._replace(mask=self.pad_and_flatten(self.acted[part].astype(np.float32)))
            if self.masks is not None:  # Padding forbids nothing.
                self._masking.allow(self.pad(~self.masks[part]).flatten(0, 1).numpy(force=True) == 0)
            if batch.mask.sum() > 1:  # One step has no standard deviation.
                yield batch


class _SingleSteps(_View):
    """A replay buffer with one column, to which each row that acted adds its step and its next mask."""

    next_masks: Masks | None

    def add(self, observations: Any, following: Any, actions: Any, *rest: Any) -> None:
        for row, info in enumerate(rest[-1]):
            if info.get(info_keys.IDLE):
                continue
            if NEXT_MASK in info and self.next_masks is None:
                self.next_masks = np.ones((self.buffer_size, 1, len(info[NEXT_MASK])), np.bool_)
            if self.next_masks is not None:
                self.next_masks[self.pos] = info.get(NEXT_MASK, True)
            action = np.asarray(info.get(ACTION_TAKEN, actions[row]))[None]
            seen = (_rows(each, slice(row, row + 1)) for each in (observations, following))
            self.buffer.add(*seen, action, *(each[row : row + 1] for each in rest))

    def sample(self, batch_size: int, env: Any = None) -> Any:
        if self.next_masks is None:
            return self.buffer.sample(batch_size, env=env)
        indices = np.random.randint(self.size(), size=batch_size)
        self._masking.next_masks = self.next_masks[indices, 0]
        return self.buffer._get_samples(indices, env=env)


def store_singly(model: Any, masking: Masking) -> None:
    """Give a model a replay buffer of the class that it chose, which knows of waiting agents and masks."""
    old = model.replay_buffer
    if type(old) is _SingleSteps:
        return
    if _reads_neighbours(old):
        raise ConfigError(
            "train.hyperparameters: n_steps and optimize_memory_usage need each step to follow the last "
            "in the buffer, and with several agents or an action mask it does not"
        )
    spaces = model.observation_space, model.action_space
    new = type(old)(model.buffer_size, *spaces, device=model.device, n_envs=1, **model.replay_buffer_kwargs)
    new.next_masks = None
    model.replay_buffer = _SingleSteps(new, masking)
    refill(model.replay_buffer, dict(replay_arrays(old)))


def replay_arrays(buffer: Any) -> Iterator[tuple[str, NDArray[Any]]]:
    """The filled part of a replay buffer by name, and as `order` its steps from the oldest on."""
    if not (size := buffer.size()):
        return
    order = np.roll(np.arange(size), -buffer.pos)
    # Without next observations of its own, the newest step has written over the oldest one's.
    yield "order", order[1:] if buffer.optimize_memory_usage and buffer.full else order
    for name in _REPLAYED:
        values = getattr(buffer, name, None)
        for key, array in values.items() if isinstance(values, dict) else [("", values)]:
            if array is not None:
                yield f"{name}.{key}".rstrip("."), array[: size + 1]


def refill(buffer: Any, stored: Mapping[str, NDArray[Any]]) -> None:
    """Add the steps of `replay_arrays`, which may be of another number of envs."""
    if not stored:
        return
    order, width = stored["order"], stored["rewards"].shape[1]
    # Env after env, cut into as many runs as the buffer has columns.
    count = len(order) * width // buffer.n_envs
    columns, places = np.divmod(np.arange(count * buffer.n_envs).reshape(buffer.n_envs, count).T, len(order))
    observations, following = (_named(stored, name) for name in _REPLAYED[:2])
    for number, (column, place) in enumerate(zip(columns, places, strict=True)):
        at = order[place], column
        dones, timeouts = stored["dones"][at] > 0, stored["timeouts"][at] > 0
        if _reads_neighbours(buffer):  # What comes next in the column is another episode.
            cut = ~dones & ((place == len(order) - 1) | (number == count - 1))
            dones, timeouts = dones | cut, timeouts | cut
        infos: list[Info] = [{TIME_LIMIT: each} for each in timeouts]
        if MASKS in stored:
            infos = [info | {NEXT_MASK: mask} for info, mask in zip(infos, stored[MASKS][at], strict=True)]
        if buffer.optimize_memory_usage:
            after = _rows(observations, ((at[0] + 1) % len(observations), column))
        else:
            after = _rows(following, at)
        buffer.add(_rows(observations, at), after, stored["actions"][at], stored["rewards"][at], dones, infos)


def _reads_neighbours(buffer: Any) -> bool:
    return isinstance(buffer, NStepReplayBuffer) or bool(buffer.optimize_memory_usage)


def _named(stored: Mapping[str, NDArray[Any]], name: str) -> Any:
    """An array, or the dict of its parts."""
    parts = {key.partition(".")[2]: array for key, array in stored.items() if key.startswith(f"{name}.")}
    return stored.get(name, parts)


def _rows(batch: Any, index: Any) -> Any:
    return {name: part[index] for name, part in batch.items()} if isinstance(batch, dict) else batch[index]
