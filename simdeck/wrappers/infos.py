"""The wrappers that change nothing but infos."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from simdeck.core.info_keys import (
    CONTINUED,
    ENV_OBSERVATION,
    LIFE_LOST,
    RAW_RETURN,
    SEAT_WAITING,
    TIMED_OUT,
    TRIP_ENDED,
)
from simdeck.core.infos import ColumnInfos
from simdeck.core.rows import BatchStep
from simdeck.errors import ConfigError, did_you_mean
from simdeck.registry import Options
from simdeck.wrappers.base import NoOptions, layers_of
from simdeck.wrappers.episodes import EpisodicLife
from simdeck.wrappers.rewards import RewardWrapper
from simdeck.wrappers.rows import BatchWrapper


class NumericInfoOptions(Options):
    """What `numeric_info` keeps of an info."""

    keys: list[str] | None = None
    """The keys to keep. By default, those that hold numbers in the first reset's info."""


class NumericInfo(BatchWrapper[NumericInfoOptions]):
    """Give every info the same keys, each with a float or an array, for libraries that store tensors.

    A key that an info lacks is 0. Other keys are dropped, except those that returns are counted by.

    >>> from simdeck import make
    >>> NumericInfo(make("nes_demo"), keys=["lives"]).reset(seed=0)[1]
    {'lives': 3.0}
    """

    options_type = NumericInfoOptions
    reads_observations = False

    def __init__(self, env: Any, keys: Sequence[str] | None = None) -> None:
        super().__init__(env, keys=keys)

    def prepare(self) -> None:
        layers = list(layers_of(self.env))
        self._counting = [RAW_RETURN] * any(isinstance(layer, RewardWrapper) for layer in layers)
        self._counting += [LIFE_LOST, CONTINUED] * any(isinstance(layer, EpisodicLife) for layer in layers)
        self._shapes: dict[str, tuple[int, ...]] | None = None
        self._seen: set[str] = set()

    def after_reset(self, first: BatchStep) -> None:
        if self._shapes is None:
            numbers = {
                key: each
                for key, each in first.infos.as_columns().columns.items()
                if _is_numeric(each) and key != ENV_OBSERVATION
            }
            keys = list(numbers) if self.options.keys is None else self.options.keys
            kept = (
                *keys,
                *self._counting,
                *(key for key in (TRIP_ENDED, TIMED_OUT, SEAT_WAITING) if key in numbers),
            )
            self._shapes = {key: numbers[key].shape[1:] if key in numbers else () for key in kept}
        self._reduce(first)

    def after_step(self, step: BatchStep) -> None:
        self._reduce(step)
        unseen = [key for key in self.options.keys or () if key not in self._seen]
        if unseen and not self.in_same_env(step.rows, ~step.done).all():
            hint = did_you_mean(unseen[0], self._seen)
            raise ConfigError(f"numeric_info: no info of a whole episode had {unseen[0]!r}{hint}")

    def _reduce(self, step: BatchStep) -> None:
        given, count = step.infos.as_columns().columns, len(step.rows)
        self._seen.update(given)
        columns = {ENV_OBSERVATION: given[ENV_OBSERVATION]} if ENV_OBSERVATION in given else {}
        for key, shape in (self._shapes or {}).items():
            column = given[key] if key in given else np.zeros((count, *shape))
            if not _is_numeric(column) or column.shape[1:] != shape:
                found = next(info[key] for info in step.infos.dicts() if key in info)
                raise ConfigError(
                    f"numeric_info: {key!r} is {found!r:.80}, not numbers of shape {shape}; "
                    "leave it out of `keys`"
                )
            columns[key] = column if shape else column.astype(np.float64)
        step.infos = ColumnInfos(count, columns)


class KeepEnvObservation(BatchWrapper[NoOptions]):
    """Copies the observation into the info, for a backend's own policy that plays under other wrappers."""

    def after_reset(self, first: BatchStep) -> None:
        first.infos[ENV_OBSERVATION] = first.observations

    def after_step(self, step: BatchStep) -> None:
        self.after_reset(step)


def _is_numeric(column: Any) -> bool:
    return isinstance(column, np.ndarray) and column.dtype.kind in "biuf"
