"""Wrappers that normalise by running statistics, which can be saved, loaded and frozen."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, Final, Literal, Self, TypeVar

import numpy as np
from gymnasium import Space
from gymnasium.wrappers.utils import RunningMeanStd
from numpy.typing import NDArray
from pydantic import Field, PositiveFloat, model_validator

from simdeck.core.checks import require_finite
from simdeck.core.info_keys import TRIP_ENDED
from simdeck.core.step import Agent, Outcome, Outcomes, ResetOptions, stack_of
from simdeck.errors import ConfigError
from simdeck.registry import FilePath, Options
from simdeck.wrappers.base import PerAgent, Transform, renamed
from simdeck.wrappers.moments import Moments, Statistics, read_statistics, write_statistics
from simdeck.wrappers.parts import Change, ObservationWrapper, PartKey, PartOptions, box_like, need_box
from simdeck.wrappers.rewards import RewardTransform, RewardWrapper

_EPSILON = 1e-8


class NormalizeOptions(Options):
    """The options that both normalisers have."""

    refused = renamed(clip_obs="clip", clip_reward="clip") | {
        "epsilon": f"it is fixed at {_EPSILON}",
        "training": "set frozen, which is its opposite",
    }

    clip: PositiveFloat = 10.0
    """The largest magnitude of a result."""
    statistics: FilePath | None = None
    """A file from the wrapper's `save`, to start from."""
    frozen: bool = False
    """Keep the statistics as they are."""

    @model_validator(mode="after")
    def _something_to_freeze(self) -> Self:
        if self.frozen and self.statistics is None:
            raise ValueError("frozen needs a file in `statistics`")
        return self


N = TypeVar("N", bound=NormalizeOptions)


class _Running:
    """One agent's statistics. They are kept in Gymnasium's class, which users share between envs."""

    def __init__(self, shape: tuple[int, ...], clip: float) -> None:
        self.initial = Moments.prior(shape)
        self.inherited: Moments | None = None
        self.rms: Any = RunningMeanStd(shape=shape)
        self.frozen = False
        self._clip = clip

    @property
    def moments(self) -> Moments:
        return Moments(self.rms.count, self.rms.mean, self.rms.var)

    @moments.setter
    def moments(self, moments: Moments) -> None:
        self.rms.count, self.rms.mean, self.rms.var = moments.count, moments.mean, moments.variance

    def standardized(self, value: Any) -> NDArray[np.float32]:
        self.see(value, "the observation")
        return np.asarray(self.scaled(value - self.rms.mean), np.float32)

    def see(self, value: Any, what: str) -> None:
        """Add a sample. One that is not finite raises, and leaves the statistics as they were."""
        require_finite(value, what)
        if not self.frozen:
            moments = self.moments.with_sample(value)
            require_finite(moments.variance, f"the variance of {what}")
            self.moments = moments

    def scaled(self, value: Any) -> Any:
        return np.clip(value / np.sqrt(self.rms.var + _EPSILON), -self._clip, self._clip)


class Normalizer(PerAgent[N]):
    """Base class of the wrappers that keep running statistics.

    A seeded reset returns to the statistics that were loaded, unless they are frozen.
    """

    statistics_of: ClassVar[Literal["observations", "rewards"]]
    epsilon: Final = _EPSILON

    def prepare(self) -> None:
        self._running: list[_Running] = []
        super().prepare()
        if self.options.statistics:
            self.load(self.options.statistics)
        self.freeze(self.options.frozen)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the statistics to a JSON file."""
        write_statistics(Path(path), self._statistics())

    def load(self, path: str | os.PathLike[str]) -> None:
        """Take the statistics from a file that `save` wrote."""
        stored, own = read_statistics(Path(path)), self._statistics()
        if _shapes(stored) != _shapes(own):
            raise ConfigError(f"{path} holds statistics of shapes {_shapes(stored)}, not {_shapes(own)}")
        for agent, running in zip(own, self._running, strict=True):
            running.initial = running.moments = stored[agent]

    def freeze(self, frozen: bool = True) -> None:
        """Stop updating the statistics, or with False go on."""
        for running in self._running:
            running.frozen = frozen

    @property
    def update_running_mean(self) -> bool:
        """Gymnasium's name for not being frozen."""
        return not all(running.frozen for running in self._running)

    @update_running_mean.setter
    def update_running_mean(self, update: bool) -> None:
        self.freeze(not update)

    def stack_statistics(self) -> list[Statistics]:
        """The statistics of this normaliser and of those under it, innermost first."""
        return [each._statistics() for each in self._normalizers()]

    def inherit_statistics(self, stack: Sequence[Statistics]) -> None:
        """Start the next episode from another env's `stack_statistics`, where they fit and are not frozen."""
        for normalizer, statistics in zip(self._normalizers(), stack, strict=False):
            if _shapes(statistics) == _shapes(normalizer._statistics()):
                for running, moments in zip(normalizer._running, statistics.values(), strict=True):
                    running.inherited = moments

    def reset_agents(self, seed: int | None, options: ResetOptions) -> Outcomes:
        for running in self._running:
            if (seed is not None or running.inherited) and not running.frozen:
                running.moments = running.inherited or running.initial
            running.inherited = None
        return super().reset_agents(seed, options)

    def _normalizers(self) -> list["Normalizer[Any]"]:
        return [each for each in stack_of(self) if isinstance(each, Normalizer)][::-1]

    def _sole_running(self) -> _Running:
        self.sole_transform()
        return self._running[0]

    def _adopt(self, rms: Any) -> None:
        running = self._sole_running()
        running.rms = rms
        running.initial = running.moments

    def _new_running(self, shape: tuple[int, ...]) -> _Running:
        self._running.append(_Running(shape, self.options.clip))
        return self._running[-1]

    def _statistics(self) -> Statistics:
        agents: Mapping[Agent, Any] = self.agent_action_spaces
        return {str(agent): running.moments for agent, running in zip(agents, self._running, strict=True)}


def _shapes(statistics: Statistics) -> dict[str, tuple[int, ...]]:
    return {agent: np.shape(moments.mean) for agent, moments in statistics.items()}


class NormalizeObservationOptions(NormalizeOptions, PartOptions):
    """The options of `normalize_observation`."""


class NormalizeObservation(
    Normalizer[NormalizeObservationOptions], ObservationWrapper[NormalizeObservationOptions]
):
    """Subtract the running mean and divide by the running standard deviation, as float32.

    >>> import gymnasium
    >>> env = NormalizeObservation(gymnasium.make("CartPole-v1"))
    >>> env.freeze()
    >>> env.observation_space
    Box(-10.0, 10.0, (4,), float32)
    """

    options_type = NormalizeObservationOptions
    statistics_of = "observations"

    def __init__(
        self,
        env: Any,
        clip: float = 10.0,
        statistics: str | os.PathLike[str] | None = None,
        frozen: bool = False,
        *,
        key: PartKey = None,
    ) -> None:
        super().__init__(env, clip=clip, statistics=statistics, frozen=frozen, key=key)

    @property
    def obs_rms(self) -> Any:
        """The statistics of a single-agent env, with `mean`, `var` and `count` as in Gymnasium."""
        return self._sole_running().rms

    @obs_rms.setter
    def obs_rms(self, rms: Any) -> None:
        self._adopt(rms)

    def change(self, space: Space[Any]) -> Change:
        box = need_box(space)
        bound = np.full(box.shape, self.options.clip)
        return Change(box_like(box, -bound, bound, np.float32), self._new_running(box.shape).standardized)


class NormalizeRewardOptions(NormalizeOptions):
    """The options of `normalize_reward`."""

    gamma: float = Field(0.99, ge=0, le=1)
    """The discount of the return whose spread is measured."""


class NormalizeReward(Normalizer[NormalizeRewardOptions], RewardWrapper[NormalizeRewardOptions]):
    """Divide rewards by the running standard deviation of the discounted return.

    >>> import gymnasium
    >>> env = NormalizeReward(gymnasium.make("CartPole-v1"), gamma=0.9)
    >>> _ = env.reset(seed=0)
    >>> env.step(0)[1]
    10.0
    """

    options_type = NormalizeRewardOptions
    statistics_of = "rewards"

    def __init__(
        self,
        env: Any,
        clip: float = 10.0,
        statistics: str | os.PathLike[str] | None = None,
        frozen: bool = False,
        gamma: float = 0.99,
    ) -> None:
        super().__init__(env, clip=clip, statistics=statistics, frozen=frozen, gamma=gamma)

    @property
    def return_rms(self) -> Any:
        """The statistics of a single-agent env, with `mean`, `var` and `count` as in Gymnasium."""
        return self._sole_running().rms

    @return_rms.setter
    def return_rms(self, rms: Any) -> None:
        self._adopt(rms)

    @property
    def gamma(self) -> float:
        return self.options.gamma

    def transform(self, observation_space: Space[Any], action_space: Space[Any]) -> Transform:
        return _ReturnScaler(observation_space, action_space, self)


class _ReturnScaler(RewardTransform):
    """Scales one agent's rewards by the spread of its discounted return."""

    def __init__(self, observation_space: Space[Any], action_space: Space[Any], wrapper: NormalizeReward):
        super().__init__(observation_space, action_space, wrapper)
        self._running = wrapper._new_running(())
        self._gamma = wrapper.options.gamma
        self._discounted = 0.0

    def start(self, outcome: Outcome) -> None:
        super().start(outcome)
        self._discounted = 0.0

    def step(self, outcome: Outcome) -> None:
        super().step(outcome)
        self._discounted = self._discounted * self._gamma + float(outcome.reward)
        self._running.see(self._discounted, "the discounted return")
        outcome.reward = float(self._running.scaled(float(outcome.reward)))
        if outcome.info.get(TRIP_ENDED):
            self._discounted = 0.0
