"""Wrappers that normalise by running statistics, which can be saved, loaded and frozen."""

import itertools
import os
from collections.abc import Hashable, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, Final, Literal, Self, TypeVar

import numpy as np
from gymnasium import Space
from gymnasium.wrappers.utils import RunningMeanStd
from numpy.typing import NDArray
from pydantic import Field, PositiveFloat, model_validator

from simdeck.core.batch import OptionsByEnv, Seeds
from simdeck.core.checks import require_finite
from simdeck.core.entries import keep_names
from simdeck.core.info_keys import TRIP_ENDED
from simdeck.core.rows import BatchStep, Indices, rows_of_envs
from simdeck.errors import ConfigError
from simdeck.registry import FilePath, Options
from simdeck.wrappers.base import layers_of, renamed
from simdeck.wrappers.moments import Moments, Samples, Statistics, read_statistics, write_statistics
from simdeck.wrappers.parts import Change, ObservationWrapper, PartKey, PartOptions, box_like, need_box
from simdeck.wrappers.rewards import RewardWrapper
from simdeck.wrappers.rows import BatchWrapper

_EPSILON = 1e-8
_ZERO = np.zeros(())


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
    """Running statistics: a set for each agent, or for each row where a batch's envs keep their own.

    They are kept in Gymnasium's class, which users share between envs.
    """

    def __init__(self, shape: tuple[int, ...], width: int, row_count: int, clip: float) -> None:
        from simdeck.wrappers.moment_kernels import standardize

        self._standardize = standardize
        self.shape, self._row_count, self._clip = shape, row_count, clip
        self.rms: Any = RunningMeanStd(shape=shape)
        self.frozen = False
        self.samples: list[tuple[Indices, NDArray[Any]]] | None = None
        """If the statistics are a vector env's, what it has yet to add to them."""
        self.load([Moments.prior(shape)] * width)

    @property
    def moments(self) -> Moments:
        """With a row for each set, and the numbers of a sample in a line."""
        counts = np.asarray(self.rms.count, np.float64).reshape(-1, 1)
        means, variances = np.asarray(self.rms.mean, np.float64), np.asarray(self.rms.var, np.float64)
        return Moments(counts, means.reshape(len(counts), -1), variances.reshape(len(counts), -1))

    @moments.setter
    def moments(self, moments: Moments) -> None:
        sets = (len(moments.count),) if len(moments.count) > 1 else ()
        self.rms.count = moments.count.reshape(sets)[()]
        self.rms.mean = moments.mean.reshape(sets + self.shape)
        self.rms.var = moments.variance.reshape(sets + self.shape)

    def of_row(self, row: int) -> Moments:
        own = self.moments.take(row % len(self.moments.count))
        return Moments(own.count.item(), own.mean.reshape(self.shape), own.variance.reshape(self.shape))

    def load(self, by_agent: Sequence[Moments]) -> None:
        fields = zip(*((each.count, each.mean, each.variance) for each in by_agent), strict=True)
        self.initial = self.moments = Moments(*(np.array(each).reshape(len(by_agent), -1) for each in fields))

    def restart(self, rows: Indices) -> None:
        """Return these rows to the statistics that were loaded."""
        if not self.frozen and self.samples is None:
            self._replace(rows, self.initial.take(rows % len(self.initial.count)))

    def normalized(self, rows: Indices, samples: Any, rewards: NDArray[np.float64] | None, what: str) -> Any:
        """The samples standardised, or else the rewards scaled by the samples' spread.

        A sample that is not finite raises, and leaves the statistics as they were.
        """
        shape, compiled = samples.shape, samples.dtype if samples.dtype.char in "Bfd" else np.float64
        samples = np.array(samples.reshape(len(rows), -1), compiled, order="C")
        values = samples if rewards is None else np.array(rewards[:, None], np.float64)
        out = np.empty(samples.shape, np.float32 if rewards is None else np.float64)
        now = self.moments
        slots, table = rows % len(now.count), (now.count, now.mean, now.variance)
        weight, centre = 1.0 - self.frozen, float(rewards is None)
        if not self._standardize(samples, values, slots, table, weight, centre, self._clip, _EPSILON, out):
            require_finite(samples.reshape(shape), what)
        if self.frozen:
            return out
        if self.samples is None:
            own = now if len(rows) == len(now.count) == self._row_count else now.take(slots)
            learnt = own + Moments(1, samples, _ZERO)
            require_finite(learnt.variance, f"the variance of {what}")
            self._replace(rows, learnt)
        else:
            self.samples.append((rows, samples))
        return out

    def _replace(self, rows: Indices, moments: Moments) -> None:
        if len(rows) < self._row_count:
            table = self.moments
            table = table.take(np.arange(self._row_count) % len(table.count))
            table.count[rows] = moments.count
            table.mean[rows] = moments.mean
            table.variance[rows] = moments.variance
            moments = table
        self.moments = moments


class Normalizer(BatchWrapper[N]):
    """Base class of the wrappers that keep running statistics.

    A seeded reset returns to the statistics that were loaded, unless they are frozen.
    """

    statistics_of: ClassVar[Literal["observations", "rewards"]]
    epsilon: Final = _EPSILON

    def prepare(self) -> None:
        self._running: list[_Running] = []
        """One for all agents, or one for each if their spaces differ."""
        super().prepare()

    def _show_spaces(self) -> None:
        super()._show_spaces()
        if self.options.statistics:
            self.load(self.options.statistics)
        self.freeze(self.options.frozen)
        self._under = [each for each in layers_of(self.env) if isinstance(each, Normalizer)][::-1]
        name = self.statistics_of, sum(each.statistics_of == self.statistics_of for each in self._stack)
        self._by_key = {
            (*name, index, each.shape, str(self.options.statistics)): each
            for index, each in enumerate(self._running)
        }
        self._unknown: set[Hashable] = set()

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the statistics to a JSON file."""
        write_statistics(Path(path), self._statistics())

    def load(self, path: str | os.PathLike[str]) -> None:
        """Take the statistics from a file that `save` wrote."""
        stored, own = read_statistics(Path(path)), self._statistics()
        if _shapes(stored) != _shapes(own):
            raise ConfigError(f"{path} holds statistics of shapes {_shapes(stored)}, not {_shapes(own)}")
        by_agent = [stored[agent] for agent in own]
        for index, running in enumerate(self._running):
            running.load(by_agent if len(self._running) == 1 else [by_agent[index]] * len(by_agent))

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

    @property
    def _stack(self) -> list["Normalizer[Any]"]:
        return [*self._under, self]

    def stack_statistics(self) -> list[Statistics]:
        """The statistics of this normaliser and of those under it, innermost first."""
        return [each._statistics() for each in self._stack]

    def follow_shared(self, shared: Mapping[Hashable, Moments]) -> None:
        """Have this normaliser and those under it use a vector env's statistics, and keep samples for it."""
        for each in self._stack:
            each._unknown = {key for key in each._by_key if key not in shared}
            for key, running in each._by_key.items():
                running.samples = []
                if key in shared or not running.frozen:
                    running.moments = shared.get(key, running.initial)

    def take_samples(self) -> list[Samples]:
        """What they have seen since `follow_shared`."""
        return [
            Samples(key, rows, values, running.moments if key in each._unknown else None)
            for each in self._stack
            for key, running in each._by_key.items()
            for rows, values in running.samples or ()
        ]

    def shared_moments(self) -> dict[Hashable, Moments]:
        """Their statistics as the vector env keeps them, but for those that the config has frozen."""
        return {
            key: running.moments
            for each in self._stack
            for key, running in each._by_key.items()
            if not (running.frozen and each.options.frozen)
        }

    def reset_rows(self, envs: Indices, seeds: Seeds, options: OptionsByEnv) -> BatchStep:
        if seeds:
            for running in self._running:
                running.restart(rows_of_envs(np.array(sorted(seeds)), self._width))
        return super().reset_rows(envs, seeds, options)

    def _sole_running(self) -> _Running:
        self.require_one_agent()
        return self._running[0]

    def _adopt(self, rms: Any) -> None:
        running = self._sole_running()
        running.rms = rms
        running.initial = running.moments

    def _new_running(self, shape: tuple[int, ...]) -> _Running:
        self._running.append(_Running(shape, self._width, self.row_count, self.options.clip))
        return self._running[-1]

    def _statistics(self) -> Statistics:
        pairs = zip(self.agent_action_spaces, itertools.cycle(self._running))
        return {
            str(agent): running.of_row(row)
            for row, (agent, running) in enumerate(pairs, self.asked_env * self._width)
        }


def _shapes(statistics: Statistics) -> dict[str, tuple[int, ...]]:
    return {agent: np.shape(moments.mean) for agent, moments in statistics.items()}


class NormalizeObservationOptions(NormalizeOptions, PartOptions):
    """The clipping and statistics of `normalize_observation`, and the part that it changes."""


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
        standard = keep_names(box, box_like(box, -bound, bound, np.float32))
        return _Standardization(standard, self._new_running(box.shape))


class _Standardization(Change):
    """Takes off the running mean, and divides by the running standard deviation."""

    def __init__(self, space: Space[Any], running: _Running) -> None:
        super().__init__(space)
        self._running = running

    def apply(self, values: Any, rows: Indices) -> Any:
        return self._running.normalized(rows, values, None, "the observation").reshape(values.shape)


class NormalizeRewardOptions(NormalizeOptions):
    """The clipping, statistics and discount of `normalize_reward`."""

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

    def prepare(self) -> None:
        super().prepare()
        self._new_running(())
        self._discounted = np.zeros(self.row_count)

    def after_reset(self, first: BatchStep) -> None:
        super().after_reset(first)
        self._discounted[self.all_rows(first.rows)] = 0

    def after_step(self, step: BatchStep) -> None:
        super().after_step(step)
        discounted = self._discounted[step.rows] * self.options.gamma + step.rewards
        step.rewards = self._running[0].normalized(
            step.rows, discounted, step.rewards, "the discounted return"
        )[:, 0]
        if (ended := step.infos.flags(TRIP_ENDED)) is not None:
            discounted[ended] = 0
        self._discounted[step.rows] = discounted
