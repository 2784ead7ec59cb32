"""Starts, steps and observes the episodes of `md_macro`, on either engine."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from simdeck.core.batch import Mask
from simdeck.driving.simulator import EpisodeSimulator, Start
from simdeck.envs.metadrive.engines.base import MacroEngine, open_engine
from simdeck.envs.metadrive.macro.actions import WAIT, Action
from simdeck.envs.metadrive.macro.episode import MacroEpisode, MacroOutcome, RoadMap, settings_of
from simdeck.envs.metadrive.macro.observations import Observer
from simdeck.envs.metadrive.macro.options import MacroOptions, map_spec
from simdeck.envs.metadrive.macro.starts import new_episode
from simdeck.envs.metadrive.macro.task import remember
from simdeck.errors import SimulatorError
from simdeck.kernels import Array, Table, kernel, new_table

_WAITING_STEPS, _PUSH_M_S = 8, 6.5


class MacroWorld(NamedTuple):
    """What an env shows as `simulator`."""

    episode: MacroEpisode
    road_map: RoadMap


class MacroSimulator(EpisodeSimulator):
    """The `Simulator` of `md_macro`. The real engine has room for one episode."""

    def __init__(self, options: MacroOptions, count: int) -> None:
        self.egos = self.outcomes = new_table(MacroOutcome, count)
        super().__init__(self.outcomes)
        self._options, self._settings, self._observer = options, settings_of(options), Observer(options)
        self._open_engine: MacroEngine | None = None

    def open(self) -> MacroEngine:
        """The engine, which is started unless it runs."""
        self._open_engine = self._open_engine or open_engine(self._options.engine)
        return self._open_engine

    def start(self, starts: Mapping[int, Start], active: Mask, observations: Array) -> None:
        engine, options = self.open(), self._options
        for env, (choice, _) in starts.items():
            road_map = engine.load(map_spec(options, choice.map_seed))
            episode = new_episode(options, self._settings, road_map, choice)
            engine.populate(episode)
            remember(episode)
            self.begin(env, MacroWorld(episode, road_map))
        _warm_up(engine, self.episodes, active)
        self._report(active, observations)

    def step(self, controls: Array, active: Mask, observations: Array) -> None:
        if self.episodes is not None:
            self.open().step(self.episodes, controls, active)
            self._report(active, observations)

    def saved(self, world: int) -> Any:
        if self._options.engine != "native" and self.world(world):
            raise SimulatorError(
                f"a running md_macro on the {self._options.engine} engine cannot be copied, because its "
                "cars are in Bullet; use engine: native, or repeat the seed and the actions in another env"
            )
        return super().saved(world)

    def close(self) -> None:
        if self._options.engine != "native" and self._open_engine:
            engine, self._open_engine, self._shown = self._open_engine, None, [None]
            engine.close()

    def _report(self, active: Mask, observations: Array) -> None:
        _copy_outcomes(self.episodes, active, self.outcomes)
        self._observer.observe(self.episodes, active, observations)


def _warm_up(engine: MacroEngine, episodes: list[MacroEpisode], active: Mask) -> None:
    """DI-drive's start: the traffic gets going while the ego waits, and then the ego is pushed off."""
    wait = np.full(len(active), WAIT)
    for _ in range(_WAITING_STEPS):
        engine.step(episodes, wait, active)
    engine.push_egos(episodes, active, _PUSH_M_S)
    engine.step(episodes, np.full(len(active), Action.IDLE.value), active)
    _forget_warm_up(episodes, active)


@kernel(allocates=True)
def _forget_warm_up(episodes: list[MacroEpisode], active: Mask) -> None:
    """Make the active episodes start here."""
    for env in range(len(active)):
        if active[env]:
            progress, outcome = episodes[env].progress[0], episodes[env].outcome[0]
            progress.steps = 0
            outcome.step_reward, outcome.terminated, outcome.truncated = 0.0, False, False


@kernel(allocates=True)
def _copy_outcomes(episodes: list[MacroEpisode], active: Mask, outcomes: Table[MacroOutcome]) -> None:
    """Copy the outcome of each active episode to its row of the batch."""
    for env in range(len(active)):
        if active[env]:
            outcomes[env] = episodes[env].outcome[0]
