"""The wrapper that gives infos a fixed form."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from simdeck.core.info_keys import CONTINUED, LIFE_LOST, RAW_RETURN, SEAT_WAITING, TRIP_ENDED
from simdeck.core.step import Agent, Outcomes, ResetOptions, stack_of
from simdeck.errors import ConfigError, did_you_mean
from simdeck.registry import Options
from simdeck.wrappers.base import Wrapper
from simdeck.wrappers.episodes import EpisodicLife
from simdeck.wrappers.rewards import RewardWrapper


class NumericInfoOptions(Options):
    """The options of `numeric_info`."""

    keys: list[str] | None = None
    """The keys to keep. By default, those that hold numbers in the first reset's info."""


class NumericInfo(Wrapper[NumericInfoOptions]):
    """Give every info the same keys, each with a float or an array, for libraries that store tensors.

    A key that an info lacks is 0. Other keys are dropped, except those that returns are counted by.

    >>> from simdeck import make
    >>> NumericInfo(make("nes_demo"), keys=["lives"]).reset(seed=0)[1]
    {'lives': 3.0}
    """

    options_type = NumericInfoOptions

    def __init__(self, env: Any, keys: Sequence[str] | None = None) -> None:
        super().__init__(env, keys=keys)

    def prepare(self) -> None:
        layers = list(stack_of(self.env))
        self._counting = [RAW_RETURN] * any(isinstance(layer, RewardWrapper) for layer in layers)
        self._counting += [LIFE_LOST, CONTINUED] * any(isinstance(layer, EpisodicLife) for layer in layers)
        self._blanks: dict[str, Any] | None = None
        self._seen: set[str] = set()

    def reset_agents(self, seed: int | None, options: ResetOptions) -> Outcomes:
        outcomes = self.reset_inner(seed, options)
        if self._blanks is None:
            first = {key: each for outcome in outcomes.values() for key, each in outcome.info.items()}
            keys = self.options.keys
            if keys is None:
                keys = [key for key, each in first.items() if _as_numbers(each) is not None]
            kept = *keys, *self._counting, *(key for key in (TRIP_ENDED, SEAT_WAITING) if key in first)
            self._blanks = {key: _blank(first.get(key, 0.0)) for key in kept}
        return self._reduced(outcomes)

    def step_agents(self, actions: Mapping[Agent, Any]) -> Outcomes:
        outcomes = self._reduced(self.step_inner(actions))
        if not self.inner_agents():
            for key in set(self.options.keys or ()) - self._seen:
                raise ConfigError(
                    f"numeric_info: no info of a whole episode had {key!r}{did_you_mean(key, self._seen)}"
                )
        return outcomes

    def _reduced(self, outcomes: Outcomes) -> Outcomes:
        for outcome in outcomes.values():
            self._seen.update(outcome.info)
            info = {}
            for key, blank in (self._blanks or {}).items():
                info[key] = _as_numbers(outcome.info.get(key, blank))
                if info[key] is None or np.shape(info[key]) != np.shape(blank):
                    raise ConfigError(
                        f"numeric_info: {key!r} is {outcome.info[key]!r:.80}, "
                        f"not numbers of shape {np.shape(blank)}; "
                        "leave it out of `keys`"
                    )
            outcome.info = info
        return outcomes


def _as_numbers(value: Any) -> Any:
    """A float, a new array, or None for what is neither."""
    if isinstance(value, int | float | np.bool_ | np.integer | np.floating):
        return float(value)
    return value.copy() if isinstance(value, np.ndarray) and value.dtype.kind in "biuf" else None


def _blank(value: Any) -> Any:
    return np.zeros_like(value) if isinstance(value, np.ndarray) else 0.0
