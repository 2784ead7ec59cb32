"""The wrapper that repeats actions."""

from typing import Any, Self

import numpy as np
from gymnasium import Space, spaces
from pydantic import PositiveInt, model_validator

from simdeck.core.info_keys import COST, SEAT_WAITING, TIMED_OUT
from simdeck.core.rows import BatchStep, Indices, take
from simdeck.wrappers.base import renamed
from simdeck.wrappers.parts import Change, ObservationWrapper, PartKey, PartOptions, need_box


class FrameSkipOptions(PartOptions):
    """How long `frame_skip` holds an action, and what it then shows."""

    refused = renamed(frame_skip="skip", frameskip="skip")

    skip: PositiveInt = 4
    """How many steps of the env each action lasts."""
    max_pool: bool = False
    """Give the maximum of the last two observations, which shows sprites that flicker."""

    @model_validator(mode="after")
    def _key_is_for_pooling(self) -> Self:
        if self.key is not None and not self.max_pool:
            raise ValueError("key chooses the part that max_pool pools, and max_pool is off")
        return self


class FrameSkip(ObservationWrapper[FrameSkipOptions]):
    """Repeat each action, and sum the rewards and costs.

    A flag in `info` is true if it was in any of the steps. An env lists the flags that are states, and not
    events, in `metadata["last_step_info"]`, and more amounts to add up in `metadata["summed_info"]`.
    An env that can do this faster itself offers `step_repeated(action, times, max_pool)`.

    >>> import gymnasium
    >>> env = FrameSkip(gymnasium.make("CartPole-v1"), skip=3)
    >>> _ = env.reset(seed=0)
    >>> env.step(0)[1]
    3.0
    """

    options_type = FrameSkipOptions
    reads_observations = False

    def __init__(self, env: Any, skip: int = 4, max_pool: bool = False, *, key: PartKey = None) -> None:
        super().__init__(env, skip=skip, max_pool=max_pool, key=key)

    def change(self, space: Space[Any]) -> Change:
        return _MaxPool(need_box(space), self.row_count)

    def prepare(self) -> None:
        self._repeats_itself = self.inner.repeats_actions and self.options.key is None
        if self.options.max_pool:
            super().prepare()
            self.inner.stack_observations()
        self._summed = {COST, *self.metadata.get("summed_info", ())}
        self._latest = {SEAT_WAITING, *self.metadata.get("last_step_info", ())}
        keeps_every_picture = getattr(self.env, "render_mode", None) == "rgb_array_list"
        if (fps := self.metadata.get("render_fps")) and not keeps_every_picture:
            fps /= self.options.skip
            self.metadata = {**self.metadata, "render_fps": int(fps) if fps == int(fps) else fps}

    def after_reset(self, first: BatchStep) -> None:
        """A reset has only one observation, so there is nothing to pool."""

    def step_rows(self, rows: Indices, actions: Any) -> BatchStep:
        skip, max_pool = self.options.skip, self.options.max_pool
        if self._repeats_itself:
            return self.inner.repeat_rows(rows, actions, skip, max_pool)
        total = latest = self.inner.step_rows(rows, actions)
        for _ in range(skip - 1):
            done = latest.done
            # A learner needs the last observation of a trip that timed out, so its env stops here.
            if (timed_out := latest.infos.flags(TIMED_OUT)) is not None and timed_out.any():
                done |= self.in_same_env(latest.rows, timed_out)
            if np.count_nonzero(done):
                going_on = np.isin(rows, latest.rows[done], invert=True).nonzero()[0]
                rows, actions = rows[going_on], take(actions, going_on)
                if not len(rows):
                    break
                if max_pool:
                    latest = latest.take(~done)
            if max_pool:
                self.changed_parts(latest, _MaxPool.remember)
            latest = self.inner.step_rows(rows, actions)
            total = total.followed_by(latest, self._summed, self._latest)
        if max_pool:
            total.observations = self.changed_parts(total, _MaxPool.apply)
        return total


class _MaxPool(Change):
    """The maximum of each row's values and those that it had one step before."""

    has_memory = True

    def __init__(self, box: spaces.Box, row_count: int) -> None:
        super().__init__(box)
        self._earlier = np.zeros((row_count, *box.shape), box.dtype)
        self._has_earlier = np.zeros(row_count, np.bool_)

    def remember(self, values: Any, rows: Indices) -> Any:
        self._earlier[rows], self._has_earlier[rows] = values, True
        return values

    def apply(self, values: Any, rows: Indices) -> Any:
        pooled, alone = np.maximum(self._earlier[rows], values), ~self._has_earlier[rows]
        pooled[alone] = values[alone]
        self._has_earlier[rows] = False
        return pooled
