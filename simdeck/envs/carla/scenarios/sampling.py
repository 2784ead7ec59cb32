"""Which scenario and weather an episode gets."""

from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any

import numpy as np

from simdeck.backend import reset_options
from simdeck.envs.carla.scenarios.model import Scenario, weather_name
from simdeck.errors import ConfigError, did_you_mean

_KEYS = ("scenario", "weather")


class Chooser:
    def __init__(self, scenarios: Sequence[Scenario], sequential: bool) -> None:
        self._scenarios, self._sequential = scenarios, sequential
        self._rng = np.random.default_rng()
        self._played = 0

    def choose(
        self, seed: int | None, wishes: Mapping[str, Any]
    ) -> tuple[Scenario, str, np.random.Generator]:
        """A scenario, a weather, and the generator of all else in the episode."""
        wishes = reset_options(wishes, _KEYS, multi_agent=True)
        scenario = None if wishes.get("scenario") is None else self._find(wishes["scenario"])
        try:
            weather = None if wishes.get("weather") is None else weather_name(wishes["weather"])
        except ValueError as error:
            raise ConfigError(str(error)) from None
        if seed is not None:
            self._rng, self._played = np.random.default_rng(seed), 0
        # The same draws are made whatever was wished for, so that a seed and a choice repeat an episode.
        scenario_draw, weather_draw = self._rng.random(2)
        rng = np.random.default_rng(self._rng.integers(2**63))
        position = self._played if self._sequential else int(scenario_draw * len(self._scenarios))
        self._played += 1
        scenario = scenario or self._scenarios[position % len(self._scenarios)]
        return scenario, weather or str(scenario.weathers[int(weather_draw * len(scenario.weathers))]), rng

    def _find(self, wish: Any) -> Scenario:
        count = len(self._scenarios)
        if isinstance(wish, Integral) and not isinstance(wish, bool) and 0 <= int(wish) < count:
            return self._scenarios[int(wish)]
        named = {str(scenario.name): scenario for scenario in self._scenarios}
        if isinstance(wish, str) and wish in named:
            return named[wish]
        hint = did_you_mean(str(wish), named) or f"; give a name, or a position from 0 to {count - 1}"
        raise ConfigError(f"scenario {wish!r} is not among this env's scenarios{hint}")
