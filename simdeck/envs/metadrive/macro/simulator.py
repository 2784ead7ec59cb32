"""Starts, steps and observes the scenes of `md_macro`, on either engine."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from simdeck.core.batch import Mask
from simdeck.driving.surroundings import POSE_FIELDS
from simdeck.envs.metadrive.batch import Start
from simdeck.envs.metadrive.engines.base import World, open_world
from simdeck.envs.metadrive.macro.actions import WAIT, Action
from simdeck.envs.metadrive.macro.observations import Observer
from simdeck.envs.metadrive.macro.options import MacroOptions, map_spec
from simdeck.envs.metadrive.macro.scene import OUTCOME, RoadMap, Scene, new_scene, settings_row
from simdeck.envs.metadrive.macro.scene_list import SceneList
from simdeck.envs.metadrive.macro.task import remember
from simdeck.envs.metadrive.maps.network import Table
from simdeck.envs.metadrive.measurements import Poses
from simdeck.errors import SimulatorError
from simdeck.kernels import kernel

_WAITING_STEPS, _PUSH_M_S = 8, 6.5


class Episode(NamedTuple):
    """One env's map and scene."""

    road_map: RoadMap
    scene: Scene


class MacroSimulator:
    """The `Simulator` of `md_macro`. The real engine has room for one scene."""

    def __init__(self, options: MacroOptions, count: int) -> None:
        self._options, self._settings, self._observer = options, settings_row(options), Observer(options)
        self.scenes = SceneList(count)
        self._road_maps: dict[int, RoadMap] = {}
        self.egos = self.outcomes = np.zeros(count, OUTCOME)
        self._open_engine: World | None = None

    def open(self) -> World:
        """The engine, which is started unless it runs."""
        self._open_engine = self._open_engine or open_world(self._options.engine)
        return self._open_engine

    def start(self, starts: Mapping[int, Start], active: Mask, observations: Table) -> None:
        engine, options, scenes = self.open(), self._options, self.scenes
        for world, (choice, _) in starts.items():
            road_map = self._road_maps[world] = engine.load(map_spec(options, choice.map_seed))
            scenes[world] = engine.populate(new_scene(options, self._settings, road_map, choice))
        _warm_up(engine, scenes, active)
        self._report(active, observations)

    def step(self, controls: Table, active: Mask, observations: Table) -> None:
        if self.scenes.compiled is not None:
            self.open().step(self.scenes, controls, active)
            self._report(active, observations)

    def poses(self, active: Mask) -> Poses:
        return _poses(self.scenes.compiled, active)

    def world(self, world: int) -> Episode:
        return Episode(self._road_maps[world], self.scenes[world])

    def saved(self, world: int) -> Any:
        if world not in self._road_maps:
            return None
        if self._options.engine != "native":
            raise SimulatorError(
                f"a running md_macro on the {self._options.engine} engine cannot be copied, because its "
                "cars are in Bullet; use engine: native, or repeat the seed and the actions in another env"
            )
        return self.world(world)

    def restore(self, world: int, saved: Any) -> None:
        if saved:
            self._road_maps[world], self.scenes[world] = saved
            self.outcomes[world] = self.scenes[world].outcome[0]

    def close(self) -> None:
        if self._options.engine != "native" and self._open_engine:
            engine, self._open_engine, self._road_maps = self._open_engine, None, {}
            engine.close()

    def _report(self, active: Mask, observations: Table) -> None:
        _copy_outcomes(self.scenes.compiled, active, self.outcomes)
        self._observer.observe(self.scenes.compiled, active, observations)


def _warm_up(engine: World, scenes: SceneList, active: Mask) -> None:
    """DI-drive's start: the traffic gets going while the ego waits, and then the ego is pushed off."""
    _remember_all(scenes.compiled, active)
    wait = np.full(len(active), WAIT)
    for _ in range(_WAITING_STEPS):
        engine.step(scenes, wait, active)
    engine.push_egos(scenes, active, _PUSH_M_S)
    engine.step(scenes, np.full(len(active), Action.IDLE.value), active)
    _forget_warm_up(scenes.compiled, active)


@kernel(allocates=True)
def _remember_all(scenes: Any, active: Mask) -> None:
    for world in range(len(active)):
        if active[world]:
            remember(scenes[world])


@kernel(allocates=True)
def _forget_warm_up(scenes: Any, active: Mask) -> None:
    for world in range(len(active)):
        if active[world]:
            progress, outcome = scenes[world].progress[0], scenes[world].outcome[0]
            progress.steps = 0
            outcome.step_reward, outcome.terminated, outcome.truncated = 0.0, False, False


@kernel(allocates=True)
def _copy_outcomes(scenes: Any, active: Mask, outcomes: Table) -> None:
    for world in range(len(active)):
        if active[world]:
            outcomes[world] = scenes[world].outcome[0]


@kernel(allocates=True)
def _poses(scenes: Any, active: Mask) -> Poses:
    """A car's velocity is taken to be along its heading."""
    counts = np.zeros(len(active), np.int64)
    for world in range(len(active)):
        counts[world] = scenes[world].progress[0].car_count if active[world] else 0
    poses = np.empty((len(active), counts.max(), len(POSE_FIELDS)))
    for world in range(len(active)):
        cars = scenes[world].cars
        for number in range(counts[world]):
            car, pose = cars[number], poses[world, number]
            speed_m_s = car.speed_kmh / 3.6
            pose[0], pose[1], pose[2] = np.nan if car.absent else car.x, car.y, car.heading
            pose[3], pose[4] = speed_m_s * math.cos(car.heading), speed_m_s * math.sin(car.heading)
    return poses, counts
