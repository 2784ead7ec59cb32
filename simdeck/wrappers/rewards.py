"""Wrappers that change rewards, and keep the raw return in `info`."""

from typing import Any, Self

from gymnasium import Space
from pydantic import model_validator

from simdeck.core.checks import finite_number
from simdeck.core.info_keys import RAW_RETURN
from simdeck.core.returns import Tally
from simdeck.core.step import Outcome
from simdeck.registry import Options
from simdeck.wrappers.base import NoOptions, O, PerAgent, Transform, renamed


class RewardTransform(Transform):
    """Keeps one agent's raw return in its info, and then has the wrapper change the reward."""

    def __init__(
        self, observation_space: Space[Any], action_space: Space[Any], wrapper: "RewardWrapper[Any]"
    ):
        super().__init__(observation_space, action_space)
        self._wrapper = wrapper
        self._tally = Tally()

    def start(self, outcome: Outcome) -> None:
        self._tally.start(outcome)

    def step(self, outcome: Outcome) -> None:
        finite_number(outcome.reward, "the reward")  # Clipping or scaling could hide that it is not.
        if RAW_RETURN not in outcome.info:
            self._tally.add(outcome)
            outcome.note(raw_return=self._tally.raw_return)
        outcome.reward = self._wrapper.reward(outcome.reward)


class RewardWrapper(PerAgent[O]):
    """Base class of wrappers that change each reward through `reward`, and keep the raw return."""

    def reward(self, reward: Any) -> Any:
        """The reward that an agent gets in place of this one."""
        return reward

    def transform(self, observation_space: Space[Any], action_space: Space[Any]) -> Transform:
        return RewardTransform(observation_space, action_space, self)


class KeepRawReturn(RewardWrapper[NoOptions]):
    """Records the raw return and changes nothing. It goes under another library's wrapper."""


class ClipRewardOptions(Options):
    """The options of `clip_reward`."""

    refused = renamed(min_reward="low", max_reward="high")

    low: float = -1.0
    """The least reward."""
    high: float = 1.0
    """The greatest reward."""

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.low > self.high:
            raise ValueError("low should not be more than high")
        return self


class ClipReward(RewardWrapper[ClipRewardOptions]):
    """Limit each reward to an interval.

    >>> import gymnasium
    >>> env = ClipReward(gymnasium.make("CartPole-v1"), high=0.5)
    >>> _ = env.reset(seed=0)
    >>> _, reward, _, _, info = env.step(0)
    >>> reward, info["raw_return"]
    (0.5, 1.0)
    """

    options_type = ClipRewardOptions

    def __init__(self, env: Any, low: float = -1.0, high: float = 1.0) -> None:
        super().__init__(env, low=low, high=high)

    def reward(self, reward: Any) -> float:
        return min(max(float(reward), self.options.low), self.options.high)


class ScaleRewardOptions(Options):
    """The options of `scale_reward`."""

    factor: float
    """What each reward is multiplied by."""


class ScaleReward(RewardWrapper[ScaleRewardOptions]):
    """Multiply each reward by a constant.

    >>> import gymnasium
    >>> env = ScaleReward(gymnasium.make("CartPole-v1"), factor=0.1)
    >>> _ = env.reset(seed=0)
    >>> env.step(0)[1]
    0.1
    """

    options_type = ScaleRewardOptions

    def __init__(self, env: Any, factor: float) -> None:
        super().__init__(env, factor=factor)

    def reward(self, reward: Any) -> float:
        return float(reward) * self.options.factor
