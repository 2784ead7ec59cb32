"""A learner's actor as a policy: for one agent at a time, or for many rows in one call."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from simdeck.core.draws import Draws
from simdeck.core.infos import Infos
from simdeck.core.masks import action_mask, masks_of_rows
from simdeck.core.rows import Indices, take
from simdeck.core.spaces import map_arrays
from simdeck.core.step import Info
from simdeck.learners.base import Actor, ActorRows, ActorState, BatchActor, Task
from simdeck.learners.experience import env_actions
from simdeck.policies import BatchPolicy

_MOST_NUMBERS_IN_A_BLOCK = 1 << 17


class TrainedPolicy:
    """Plays one agent with a learner's actor."""

    def __init__(self, task: Task, actor: Actor, deterministic: bool) -> None:
        self._task = task
        self._actor = actor
        self._state = ActorState(deterministic, np.random.default_rng(0))

    def reset(self, seed: int) -> None:
        self._state = ActorState(self._state.deterministic, np.random.default_rng(seed))

    def act(self, observation: Any, info: Info) -> Any:
        space = self._task.action_space
        self._state.action_mask = partial(action_mask, space, observation, info)
        action = env_actions(space, self._actor(self._task.input.one(observation), self._state))
        return action[()] if isinstance(action, np.ndarray) else action


class TrainedBatchPolicy(BatchPolicy):
    """Plays many rows with a learner's batch actor.

    A network's rounding depends on how many rows it is given. So it always gets blocks of `block_rows`, or
    of fewer large observations, and an episode is the same however many envs there are.
    """

    reads_infos = False

    def __init__(self, task: Task, actor: BatchActor, deterministic: bool, block_rows: int) -> None:
        super().__init__(task.observation_space, task.action_space)
        self._task = task
        self._actor = actor
        self._deterministic = deterministic
        self.plays_one_agent = task.group is not None
        self._block = max(1, min(block_rows, _MOST_NUMBERS_IN_A_BLOCK // spaces.flatdim(task.input.space)))

    def prepare(self, row_count: int) -> None:
        size = spaces.flatdim(self.action_space)
        self._draws = Draws(row_count, lambda generator, count: generator.random((count, size)))
        self._row_count = row_count
        self._memory: tuple[NDArray[Any], ...] = ()

    def reset_rows(self, rows: Indices, seeds: Sequence[int]) -> None:
        for row, seed in zip(rows.tolist(), seeds, strict=True):
            self._draws.reseed(row, seed)
        self.forget(rows)

    def forget(self, rows: Indices) -> None:
        for each in self._memory:
            each[rows] = 0

    def act_rows(self, rows: Indices, observations: Any, infos: Infos) -> Any:
        inputs, count = self._task.input.batch(observations), len(rows)
        masks = masks_of_rows(self.action_space, observations, infos, count)
        draws = None if self._deterministic else self._draws.next(rows)
        memory, actions = take(self._memory, rows), []
        for start in range(0, count, self._block):
            stop = min(start + self._block, count)
            # The last block is filled up with copies of its last row.
            block: Any = np.arange(start, start + self._block).clip(max=stop - 1)
            if stop - start == self._block:
                block = slice(start, stop)
            own_draws, own_masks = (None if each is None else each[block] for each in (draws, masks))
            state = ActorRows(own_draws, own_masks, take(memory, block))
            actions.append(self._actor(take(inputs, block), state)[: stop - start])
            self._remember(rows[start:stop], state.memory)
        return env_actions(self.action_space, np.concatenate(actions))

    def _remember(self, rows: Indices, memory: tuple[NDArray[Any], ...]) -> None:
        if not self._memory:
            self._memory = map_arrays(
                lambda each: np.zeros((self._row_count, *each.shape[1:]), each.dtype), memory
            )
        for kept, new in zip(self._memory, memory, strict=True):
            kept[rows] = new[: len(rows)]
