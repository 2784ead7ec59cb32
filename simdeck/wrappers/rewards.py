"""Wrappers that change rewards, and keep the raw return in `info`."""

from typing import Any, Self

import numpy as np
from pydantic import model_validator

from simdeck.core.batch import batched, is_batched
from simdeck.core.checks import finite_number, require_finite
from simdeck.core.info_keys import RAW_RETURN
from simdeck.core.returns import Returns
from simdeck.core.rows import BatchStep
from simdeck.registry import Options
from simdeck.wrappers.base import NoOptions, O, renamed
from simdeck.wrappers.rows import BatchWrapper


class RewardWrapper(BatchWrapper[O]):
    """Base class of wrappers that change each reward through `reward`, and keep the raw return.

    If `reward` is marked with `simdeck.batched` it gets an array, and the wrapper keeps an engine's batch.
    """

    reads_observations = False

    @batched
    def reward(self, reward: Any) -> Any:
        """The reward that an agent gets in place of this one."""
        return reward

    @classmethod
    def keeps_batch(cls) -> bool:
        return super().keeps_batch() and is_batched(cls.reward)

    def _show_spaces(self) -> None:
        super()._show_spaces()
        self._returns = Returns(self.env_count, self._width)

    def after_reset(self, first: BatchStep) -> None:
        self._returns.start(first)

    def after_step(self, step: BatchStep) -> None:
        require_finite(step.rewards, "the reward")  # Clipping or scaling could hide that it is not.
        if RAW_RETURN not in step.infos:
            self._returns.add(step)
            step.infos[RAW_RETURN] = self._returns.raw[step.rows]
        if is_batched(type(self).reward):
            step.rewards = self.reward(step.rewards)
        else:
            what = f"the reward of {self._label()}"
            step.rewards = np.array(
                [finite_number(self.reward(each), what) for each in step.rewards.tolist()]
            )


class KeepRawReturn(RewardWrapper[NoOptions]):
    """Records the raw return and changes nothing. It goes under another library's wrapper."""


class ClipRewardOptions(Options):
    """The bounds that `clip_reward` keeps a reward within."""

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

    @batched
    def reward(self, reward: Any) -> Any:
        return np.minimum(np.maximum(reward, self.options.low), self.options.high)


class ScaleRewardOptions(Options):
    """The factor of `scale_reward`."""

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

    @batched
    def reward(self, reward: Any) -> Any:
        return reward * self.options.factor
