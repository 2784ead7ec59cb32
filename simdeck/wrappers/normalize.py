"""Wrappers that normalise by running statistics, which can be saved, loaded and frozen."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self, TypeVar

import numpy as np
from gymnasium import Space
from numpy.typing import NDArray
from pydantic import Field, PositiveFloat, model_validator

from simdeck.core.step import Agent, Outcome, Outcomes, ResetOptions
from simdeck.errors import ConfigError
from simdeck.registry import FilePath, Options
from simdeck.wrappers.base import Transform, Wrapper, stack_of
from simdeck.wrappers.moments import Moments, Statistics, read_statistics, write_statistics
from simdeck.wrappers.parts import Change, ObservationWrapper, PartOptions, box_like, need_box
from simdeck.wrappers.rewards import RewardTransform, RewardWrapper

_EPSILON = 1e-8


class NormalizeOptions(Options):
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
    """One agent's statistics."""

    def __init__(self, shape: tuple[int, ...], clip: float) -> None:
        self.initial = self.moments = Moments.prior(shape)
        self.frozen = False
        self._clip = clip

    def standardized(self, value: Any) -> NDArray[np.float32]:
        self.see(value)
        return np.asarray(self.scaled(value - self.moments.mean), np.float32)

    def see(self, value: Any) -> None:
        if not self.frozen:
            self.moments = self.moments.with_sample(value)

    def scaled(self, value: Any) -> Any:
        return np.clip(value / np.sqrt(self.moments.variance + _EPSILON), -self._clip, self._clip)


class Normalizer(Wrapper[N]):
    """A seeded reset returns to the statistics that were loaded, unless they are frozen."""

    def prepare(self) -> None:
        self._running: list[_Running] = []
        super().prepare()
        if self.options.statistics:
            self.load(self.options.statistics)
        self.freeze(self.options.frozen)

    def save(self, path: str | os.PathLike[str]) -> None:
        write_statistics(Path(path), self._statistics())

    def load(self, path: str | os.PathLike[str]) -> None:
        stored, own = read_statistics(Path(path)), self._statistics()
        if _shapes(stored) != _shapes(own):
            raise ConfigError(f"{path} holds statistics of shapes {_shapes(stored)}, not {_shapes(own)}")
        for agent, running in zip(own, self._running, strict=True):
            running.initial = running.moments = stored[agent]

    def freeze(self, frozen: bool = True) -> None:
        for running in self._running:
            running.frozen = frozen

    def stack_statistics(self) -> list[Statistics]:
        """The statistics of this normaliser and of those under it, innermost first."""
        return [each._statistics() for each in stack_of(self) if isinstance(each, Normalizer)][::-1]

    def reset_agents(self, seed: int | None, options: ResetOptions) -> Outcomes:
        for running in self._running:
            if seed is not None and not running.frozen:
                running.moments = running.initial
        return super().reset_agents(seed, options)

    def _new_running(self, shape: tuple[int, ...]) -> _Running:
        self._running.append(_Running(shape, self.options.clip))
        return self._running[-1]

    def _statistics(self) -> Statistics:
        agents: Mapping[Agent, Any] = self.agent_action_spaces
        return {str(agent): running.moments for agent, running in zip(agents, self._running, strict=True)}


def _shapes(statistics: Statistics) -> dict[str, tuple[int, ...]]:
    return {agent: np.shape(moments.mean) for agent, moments in statistics.items()}


class NormalizeObservationOptions(NormalizeOptions, PartOptions):
    pass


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

    def change(self, space: Space[Any]) -> Change:
        box = need_box(space)
        bound = np.full(box.shape, self.options.clip)
        return Change(box_like(box, -bound, bound, np.float32), self._new_running(box.shape).standardized)


class NormalizeRewardOptions(NormalizeOptions):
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

    def transform(self, observation_space: Space[Any], action_space: Space[Any]) -> Transform:
        return _ReturnScaler(observation_space, action_space, self)


class _ReturnScaler(RewardTransform):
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
        self._running.see(self._discounted)
        outcome.reward = float(self._running.scaled(float(outcome.reward)))
