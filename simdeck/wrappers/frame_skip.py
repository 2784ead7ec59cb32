"""The wrapper that repeats actions."""

from collections.abc import Mapping
from functools import partial, reduce
from operator import getitem
from typing import Any, Self

import numpy as np
from pydantic import PositiveInt, model_validator

from simdeck.core.info_keys import TRIP_ENDED
from simdeck.core.spaces import PartPath
from simdeck.core.step import SOLE_AGENT, Agent, Outcome, Outcomes, is_multi_agent
from simdeck.wrappers.base import Wrapper, renamed
from simdeck.wrappers.parts import PartKey, PartOptions, changed, find_part, need_box


class FrameSkipOptions(PartOptions):
    """The options of `frame_skip`."""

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


class FrameSkip(Wrapper[FrameSkipOptions]):
    """Repeat each action and sum the rewards.

    An env that can do this faster itself offers `step_repeated(action, times, max_pool)`.

    >>> import gymnasium
    >>> env = FrameSkip(gymnasium.make("CartPole-v1"), skip=3)
    >>> _ = env.reset(seed=0)
    >>> env.step(0)[1]
    3.0
    """

    options_type = FrameSkipOptions

    def __init__(self, env: Any, skip: int = 4, max_pool: bool = False, *, key: PartKey = None) -> None:
        super().__init__(env, skip=skip, max_pool=max_pool, key=key)

    def prepare(self) -> None:
        self._pooled: dict[Agent, PartPath] = {}
        if self.options.max_pool:
            for agent, space in self.agent_observation_spaces.items():
                self._pooled[agent], part = find_part(space, self.options.key)
                need_box(part)
        # Looked up on the class: a wrapper in between must not be bypassed through `__getattr__`.
        offered = hasattr(type(self.env), "step_repeated") and not is_multi_agent(self.env)
        self._repeats_itself = offered and self.options.key is None
        keeps_every_picture = getattr(self.env, "render_mode", None) == "rgb_array_list"
        if (fps := self.metadata.get("render_fps")) and not keeps_every_picture:
            fps /= self.options.skip
            self.metadata = {**self.metadata, "render_fps": int(fps) if fps == int(fps) else fps}

    def step_agents(self, actions: Mapping[Agent, Any]) -> Outcomes:
        if self._repeats_itself:
            result = self.env.step_repeated(actions[SOLE_AGENT], self.options.skip, self.options.max_pool)
            return {SOLE_AGENT: Outcome(*result)}
        outcomes = self.step_inner(actions)
        before_last: dict[Agent, Any] = {}
        for _ in range(self.options.skip - 1):
            if not (live := self.inner_agents()):
                break
            for agent in self._pooled.keys() & live & outcomes.keys():
                # A copy, since some emulators draw every frame into one buffer.
                before_last[agent] = np.array(_part(outcomes[agent].observation, self._pooled[agent]))
            for agent, outcome in self.step_inner({a: actions[a] for a in live if a in actions}).items():
                if agent in outcomes:
                    outcome.reward = outcomes[agent].reward + outcome.reward
                    if outcomes[agent].info.get(TRIP_ENDED):  # The learner must still hear of it.
                        outcome.note(**{TRIP_ENDED: True})
                outcomes[agent] = outcome
        for agent, earlier in before_last.items():
            outcome = outcomes[agent]
            outcome.observation = changed(
                outcome.observation, self._pooled[agent], partial(np.maximum, earlier)
            )
        return outcomes


def _part(observation: Any, path: PartPath) -> Any:
    return reduce(getitem, path, observation)
