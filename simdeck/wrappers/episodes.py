"""Wrappers that change where an episode starts or ends."""

import sys
from dataclasses import replace
from numbers import Integral
from typing import Any

import gymnasium
import numpy as np
from gymnasium import Space
from gymnasium.envs.registration import EnvSpec
from numpy.typing import NDArray
from pydantic import PositiveInt

from simdeck.core.actions import as_action, holds_action, zero_action
from simdeck.core.batch import Mask, OptionsByEnv, Seeds
from simdeck.core.info_keys import CHOICE, CONTINUED, LIFE_LOST, NOOPS
from simdeck.core.rows import BatchStep, Indices, rows_of_envs, take
from simdeck.core.spaces import objects
from simdeck.core.step import ResetOptions
from simdeck.errors import ConfigError
from simdeck.registry import Options
from simdeck.wrappers.base import Misfit, Wrapper, layers_of, renamed
from simdeck.wrappers.frame_skip import FrameSkip
from simdeck.wrappers.rows import BatchWrapper, tree_of
from simdeck.wrappers.statistics import CompleteStats


class TimeLimitOptions(Options):
    """When `time_limit` ends an episode."""

    refused = renamed(max_episode_steps="max_steps")

    max_steps: PositiveInt
    """The steps after which an episode is truncated, counted at this place in the stack."""


class TimeLimit(CompleteStats[TimeLimitOptions]):
    """Truncate an episode after a number of steps.

    >>> import gymnasium
    >>> env = TimeLimit(gymnasium.make("CartPole-v1"), max_steps=1)
    >>> _ = env.reset(seed=0)
    >>> env.step(0)[3]
    True
    """

    options_type = TimeLimitOptions

    def __init__(self, env: Any, max_steps: int) -> None:
        super().__init__(env, max_steps=max_steps)

    def prepare(self) -> None:
        super().prepare()
        self._steps = np.zeros(self.env_count, np.int64)

    def after_reset(self, first: BatchStep) -> None:
        self._steps[self.envs_of(first.rows)] = 0

    def after_step(self, step: BatchStep) -> None:
        envs = self.envs_of(step.rows)
        steps = self._steps[envs] = self._steps[envs] + 1
        step.truncated = step.truncated | (steps >= self.options.max_steps)
        super().after_step(step)

    @property
    def spec(self) -> EnvSpec | None:  # type: ignore[override]
        """As in Gymnasium, it has `max_episode_steps`, unless a wrapper under it counts steps otherwise."""
        if not isinstance(self, gymnasium.Env):
            raise AttributeError("spec")
        spec: EnvSpec | None = self.env.spec
        # `gymnasium.make` applies the limit itself, under all other wrappers.
        if self._cached_spec is not None or (spec and spec.additional_wrappers):  # type: ignore[attr-defined]
            spec = super().spec
        recounted = any(isinstance(layer, FrameSkip | NoopReset | EpisodicLife) for layer in layers_of(self))
        if spec is None or recounted:
            return spec
        return replace(
            spec, max_episode_steps=min(self.options.max_steps, spec.max_episode_steps or sys.maxsize)
        )


class NoopResetOptions(Options):
    """How `noop_reset` idles at the start of an episode."""

    refused = renamed(noop_max="max_noops")

    max_noops: PositiveInt = 30
    """The most steps to idle for. The number is drawn from 1 to this."""
    action: Any = None
    """The action that does nothing. By default it is zero."""


class NoopReset(BatchWrapper[NoopResetOptions]):
    """Start each episode after a random number of idle steps, whose rewards are dropped.

    >>> import gymnasium
    >>> env = NoopReset(gymnasium.make("MountainCar-v0"), max_noops=10, action=1)
    >>> 1 <= env.reset(seed=0)[1]["noops"] <= 10
    True
    """

    options_type = NoopResetOptions
    reads_observations = False

    def __init__(self, env: Any, max_noops: int = 30, action: Any = None) -> None:
        super().__init__(env, max_noops=max_noops, action=action)

    def prepare(self) -> None:
        self._random = [self.random_stream(None)] * self.env_count
        noops = [self._noop(space) for space in self.agent_action_spaces.values()] * self.env_count
        self._noops = objects(noops) if self.is_single_env else tree_of(self.agent_action_spaces).stack(noops)
        self.repeats_actions = self.inner.repeats_actions

    def repeat_rows(self, rows: Indices, actions: Any, times: int, max_pool: bool) -> BatchStep:
        return self.inner.repeat_rows(rows, actions, times, max_pool)

    def reset_rows(self, envs: Indices, seeds: Seeds, options: OptionsByEnv) -> BatchStep:
        asked = {env: self._checked(each[NOOPS]) for env, each in options.items() if NOOPS in each}
        options = {env: {key: each[key] for key in each if key != NOOPS} for env, each in options.items()}
        for env, seed in seeds.items():
            self._random[env] = self.random_stream(seed)
        first = self.inner.reset_rows(envs, seeds, options)
        continued = first.infos.flags(CONTINUED)
        wanted = np.zeros(self.env_count, np.int64)
        for env in set(self.envs_of(first.rows if continued is None else first.rows[~continued]).tolist()):
            drawn = self._random[env].integers(1, self.options.max_noops + 1)
            wanted[env] = asked.get(env, drawn)
        ready = []
        while True:
            idled, ended = self._idle(first, wanted)
            ready.append(idled)
            if not ended:
                break
            # These ended while idling. They start again and stop earlier, so that this always finishes.
            seeds = {env: seeds[env] for env in ended if env in seeds}
            first = self.inner.reset_rows(
                np.array(ended), seeds, {env: options.get(env, {}) for env in ended}
            )
        return self._noted(BatchStep.joined(ready), wanted)

    def _idle(self, first: BatchStep, wanted: NDArray[np.int64]) -> tuple[BatchStep, list[int]]:
        """Returns the envs that took their steps, and those that ended, whose `wanted` is now less."""
        result = first.take(np.ones(len(first.rows), np.bool_))
        rows, steps, ended = first.rows[wanted[self.envs_of(first.rows)] > 0], 0, set()
        while len(rows):
            noops, soonest = take(self._noops, rows), int(wanted[self.envs_of(rows)].min())
            while True:
                step, steps = self.inner.step_rows(rows, noops), steps + 1
                if steps == soonest or len(step.rows) != len(rows) or np.count_nonzero(step.done):
                    break
            envs, failed = self.envs_of(step.rows), self.in_same_env(step.rows, step.done)
            finished = ~failed & (wanted[envs] == steps)
            wanted[envs[failed]] = (steps - 1) // 2
            ended.update(envs[failed].tolist())
            result = result.followed_by(step.take(finished))
            rows = step.rows[~failed & ~finished]
        if ended:
            result = result.take(~np.isin(self.envs_of(result.rows), list(ended)))
        return result, sorted(ended)

    def _noted(self, idled: BatchStep, wanted: NDArray[np.int64]) -> BatchStep:
        continued = idled.infos.flags(CONTINUED)
        fresh = np.ones(len(idled.rows), np.bool_) if continued is None else ~continued
        counts = wanted[self.envs_of(idled.rows)]
        idled.infos.put(NOOPS, counts, fresh)
        idled.infos.put_under(CHOICE, NOOPS, counts, fresh)
        return BatchStep.first(idled.rows, idled.observations, idled.infos)

    def _checked(self, noops: Any) -> int:
        if (
            isinstance(noops, bool)
            or not isinstance(noops, Integral)
            or not 0 <= int(noops) <= self.options.max_noops
        ):
            raise ConfigError(
                f"the reset option noops should be from 0 to {self.options.max_noops}, not {noops!r}"
            )
        return int(noops)

    def _noop(self, space: Space[Any]) -> Any:
        action = zero_action(space) if self.options.action is None else as_action(space, self.options.action)
        if not holds_action(space, action):
            raise Misfit(space, f"needs an idle `action` inside it, and {action!r} is not")
        return action


class EpisodicLifeOptions(Options):
    """Where `episodic_life` reads the lives."""

    lives: str = "lives"
    """The key of `info` that holds the number of lives."""


class EpisodicLife(BatchWrapper[EpisodicLifeOptions]):
    """End the episode when a life is lost. The next plain `reset()` goes on with the same game.

    >>> from simdeck import make
    >>> env = EpisodicLife(make("nes_demo"))
    >>> _ = env.reset(seed=0)
    >>> env.step(0)[4]["life_lost"]
    False
    """

    options_type = EpisodicLifeOptions
    reads_observations = False

    def __init__(self, env: Any, lives: str = "lives") -> None:
        super().__init__(env, lives=lives)

    def prepare(self) -> None:
        self._lives = np.full(self.row_count, np.nan)
        self._paused: BatchStep | None = None
        """Where the games that have just lost a life go on from."""

    def reset_rows(self, envs: Indices, seeds: Seeds, options: OptionsByEnv) -> BatchStep:
        parts = []
        if paused := self._unpause(envs):
            paused = paused.take(~np.isin(self.envs_of(paused.rows), [*seeds, *options]))
            envs = np.setdiff1d(envs, self.envs_of(paused.rows))
            parts.append(paused)
        if len(envs):
            first = self.inner.reset_rows(envs, seeds, options)
            self._lives[rows_of_envs(envs, self._width)] = np.nan
            if (key := self.options.lives) in first.infos:
                self._lives[first.rows] = np.where(first.infos.has(key), first.infos[key], np.nan)
            parts.append(first)
        return BatchStep.joined(parts)

    def after_step(self, step: BatchStep) -> None:
        self._unpause(self.envs_of(step.rows))
        going_on = ~step.done
        losers = self._lost_life(step, going_on)
        # The others' episodes end too, since all of an env's agents reset together.
        pausing = self.in_same_env(step.rows, losers) & going_on
        if np.count_nonzero(pausing):
            kept = step.take(pausing)
            kept.infos[LIFE_LOST], kept.infos[CONTINUED] = kept.terminated, ~kept.terminated
            paused = BatchStep.first(kept.rows, kept.observations, kept.infos)
            self._paused = BatchStep.joined([paused, self._paused]) if self._paused else paused
            step.terminated, step.truncated = step.terminated | losers, step.truncated | (pausing & ~losers)
        step.infos[LIFE_LOST] = pausing

    def _unpause(self, envs: Indices) -> BatchStep | None:
        """Take these envs from among the paused, and return their rows."""
        if (paused := self._paused) is None:
            return None
        chosen = np.zeros(self.env_count, np.bool_)
        chosen[envs] = True
        chosen = chosen[self.envs_of(paused.rows)]
        if chosen.all():
            self._paused = None
            return paused
        if not chosen.any():
            return None
        self._paused = paused.take(~chosen)
        return paused.take(chosen)

    def _lost_life(self, step: BatchStep, going_on: Mask) -> Mask:
        key = self.options.lives
        if np.count_nonzero(lacking := going_on & ~step.infos.has(key)):
            found = list(step.infos.dicts()[lacking.argmax()])
            raise ConfigError(f"episodic_life needs {key!r} in info, which has {found}")
        if key not in step.infos:
            return going_on
        before, lives = self._lives[step.rows], step.infos[key]
        self._lives[step.rows] = lives
        lost: Mask = going_on & (lives < before)
        return lost


class DefaultSeedOptions(Options):
    """The seed of a config."""

    seed: int | None = None


class DefaultSeed(Wrapper[DefaultSeedOptions]):
    """Gives a config's `seed` to the first reset, if that has none."""

    options_type = DefaultSeedOptions

    def prepare(self) -> None:
        self._seed = self.options.seed

    def reset(self, seed: int | None = None, options: ResetOptions = None) -> Any:
        result = self.env.reset(seed=self._seed if seed is None else seed, options=options)
        self._seed = None
        return result

    def step(self, action: Any) -> Any:
        return self.env.step(action)
