"""Which scenario and weather an episode gets."""

from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from simdeck.backend import reset_options
from simdeck.envs.carla.scenarios.model import Scenario, weather_name
from simdeck.errors import ConfigError, did_you_mean

_KEYS = ("scenario", "weather")


class Draw(NamedTuple):
    """All that decides how an episode starts."""

    scenario: Scenario
    weather: str
    seed: int


class ScenarioSampler:
    """Draws each episode's scenario and weather, or takes the scenarios in order."""

    def __init__(self, scenarios: Sequence[Scenario], sequential: bool) -> None:
        self._scenarios, self._sequential = scenarios, sequential
        self._rng = np.random.default_rng()
        self._played = 0

    def sample(self, seed: int | None, options: Mapping[str, Any]) -> Draw:
        """A scenario, a weather, and the seed of all else in the episode. `options` are those of `reset`."""
        options = reset_options(options, _KEYS, multi_agent=True)
        scenario = None if options.get("scenario") is None else self._find(options["scenario"])
        try:
            weather = None if options.get("weather") is None else weather_name(options["weather"])
        except ValueError as error:
            raise ConfigError(str(error)) from None
        if seed is not None:
            self._rng, self._played = np.random.default_rng(seed), 0
        # The same draws are made whatever the options choose, so that a seed and a choice repeat an episode.
        scenario_draw, weather_draw = self._rng.random(2)
        episode_seed = int(self._rng.integers(2**63))
        position = self._played if self._sequential else int(scenario_draw * len(self._scenarios))
        self._played += 1
        scenario = scenario or self._scenarios[position % len(self._scenarios)]
        weather = weather or str(scenario.weathers[int(weather_draw * len(scenario.weathers))])
        return Draw(scenario, weather, episode_seed)

    def _find(self, wanted: Any) -> Scenario:
        count = len(self._scenarios)
        if isinstance(wanted, Integral) and not isinstance(wanted, bool) and 0 <= int(wanted) < count:
            return self._scenarios[int(wanted)]
        named = {str(scenario.name): scenario for scenario in self._scenarios}
        if isinstance(wanted, str) and wanted in named:
            return named[wanted]
        hint = did_you_mean(str(wanted), named) or f"; give a name, or a position from 0 to {count - 1}"
        raise ConfigError(f"scenario {wanted!r} is not among this env's scenarios{hint}")
