"""The native engine of `metadrive_scenario`."""

import math
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from simdeck.core.batch import Mask
from simdeck.driving.hazards.plan import Course
from simdeck.driving.hazards.stage import Stage, actor_count, new_stage, play_hazards, set_stage
from simdeck.driving.physics.bodies import MODEL_NAMES, Body, place
from simdeck.driving.physics.contacts import box_of
from simdeck.driving.roads.lanes import Lane, Road, wrapped
from simdeck.driving.roads.polyline import Point, index_at
from simdeck.driving.sensors.line_map import scan_lines, touches_solid
from simdeck.driving.sensors.rays import Directions
from simdeck.driving.simulator import EpisodeSimulator, Start
from simdeck.driving.traffic.replay import (
    LOG_STEP_S,
    Census,
    Player,
    Replay,
    advance_near_drivers,
    drive_reacting,
    replay_frame,
)
from simdeck.driving.traffic.spawn import build
from simdeck.driving.world import EGO, World, new_world, remove
from simdeck.envs.metadrive.continuous.native.observation import (
    Sensors,
    leftwards_fan,
    sensors_of,
    signed,
    unit,
    write_lidar,
    write_motion,
)
from simdeck.envs.metadrive.continuous.native.starts import OBJECT_SEEDS, object_power
from simdeck.envs.metadrive.continuous.native.step import Physics, note_crashes, take_controls
from simdeck.envs.metadrive.continuous.observations import LANE_SCALE_M, ROAD_SCALE_M
from simdeck.envs.metadrive.scenario.checkpoints import write_checkpoints
from simdeck.envs.metadrive.scenario.dataset import Dataset
from simdeck.envs.metadrive.scenario.options import ScenarioOptions
from simdeck.envs.metadrive.scenario.recording import Recording, played_part
from simdeck.envs.metadrive.scenario.rules import (
    ScenarioEgo,
    ScenarioRules,
    advise,
    judge_on_path,
    scenario_rules,
)
from simdeck.envs.metadrive.seeding import Draws
from simdeck.kernels import Array, Table, inner, kernel, new_table, row_of

_PATH_WIDTH_M = 2.0
_FRAME_S, _FRAMES = 0.02, 5
_NO_LANES = new_table(Lane, 0), new_table(Road, 0)


class SceneTask(NamedTuple):
    """What all the episodes of a batch share. Each table has one row."""

    physics: Table[Physics]
    rules: Table[ScenarioRules]
    sensors: Table[Sensors]
    rays: Directions


class SceneEpisode(NamedTuple):
    """One episode of a recorded scene. Its bodies are the ego, the log's tracks, and any hazards."""

    world: World
    recording: Recording
    replay: Replay
    stage: Stage | None


class SceneWorld(NamedTuple):
    """What an env on the native engine shows as `simulator`."""

    episode: SceneEpisode

    @property
    def bodies(self) -> Table[Body]:
        return self.episode.world.bodies

    @property
    def roles(self) -> Any:
        return self.episode.world.cars["role"]


class NativeScenes(EpisodeSimulator):
    """The native `Simulator` of `metadrive_scenario`."""

    def __init__(self, options: ScenarioOptions, dataset: Dataset, count: int, size: int) -> None:
        self.egos = self.outcomes = new_table(ScenarioEgo, count)
        super().__init__(self.egos)
        car, self._options, self._dataset = options.vehicle_config, options, dataset
        frames = {"physics_world_step_size": _FRAME_S, "decision_repeat": _FRAMES}
        physics = row_of(Physics, options, enable_reverse=car.enable_reverse, **frames)
        sensors, rays = sensors_of(car, size, options.map_region_size, False)
        self._task = SceneTask(physics, scenario_rules(options), sensors, rays)

    def start(self, starts: Mapping[int, Start], active: Mask, observations: Array) -> None:
        for env, (choice, noise_seed) in starts.items():
            recording = played_part(self._dataset.recording(choice.scenario), self._options)
            self.begin(env, SceneWorld(self._new_episode(recording, *choice)))
            self.egos[env] = new_table(ScenarioEgo, random_state=noise_seed, parked=recording.is_parked)[0]
        _run_scenes(self.episodes, True, active, np.zeros((0, 2)), self._task, self.egos, observations)

    def step(self, controls: Array, active: Mask, observations: Array) -> None:
        if self.episodes is not None:
            _run_scenes(self.episodes, False, active, controls, self._task, self.egos, observations)

    def _new_episode(self, recording: Recording, scene: int, hazard_seed: int = 0) -> SceneEpisode:
        options, log, stage = self._options, recording.log, None
        if options.hazards:
            junctions_m = sorted({round(each) for each in recording.lights["along_m"].tolist()})
            course = Course(recording.route, junctions_m=junctions_m)
            stage = new_stage(options.hazards, course, 0.0, hazard_seed)
        world = new_world(1 + len(log.tracks) + actor_count(stage), *_NO_LANES)
        world.cars["model"][EGO] = MODEL_NAMES.index(options.vehicle_config.vehicle_model)
        others = 2 * len(log.stretches) + len(recording.lights) if options.reactive_traffic else 0
        replay = Replay(
            log, new_table(Player, len(log.tracks)), new_table(Census), _powers(scene, 1 + others)
        )
        return SceneEpisode(world, recording, replay, stage)


@lru_cache(maxsize=1024)
def _powers(scene: int, count: int) -> Array:
    """MetaDrive draws each object's engine and brakes from the scene's number, in the order of appearing."""
    draws = Draws(scene)
    return np.array([object_power(draws.below(OBJECT_SEEDS)) for _ in range(count)])


@kernel(allocates=True)
def _run_scenes(
    episodes: list[SceneEpisode],
    starting: bool,
    active: Mask,
    controls: Array,
    task: SceneTask,
    egos: Table[ScenarioEgo],
    out: Array,
) -> None:
    """Step the active episodes, or if `starting`, set them up. `out` has a row for each one's observation."""
    for env in range(len(active)):
        if not active[env]:
            continue
        (world, recording, replay, stage), ego = episodes[env], egos[env]
        if starting:
            _start(world, recording, replay, task.rules[0])
            set_stage(stage, world)
        else:
            take_controls(world, EGO, ego, controls[env], task.physics[0])
            drive_reacting(replay, world, ego.steps)
            play_hazards(stage, world, LOG_STEP_S)
            advance_near_drivers(world, _FRAME_S, _FRAMES)
        # MetaDrive measures the ego before it moves the others to their logged places, and observes after.
        note_crashes(world.bodies, EGO, ego)
        replay_frame(replay, world, ego.steps, task.rules[0])
        _measure(world, recording, ego, task)
        _count_hazards(stage, ego)
        _observe(world, recording, ego, task, out[env])


@inner
def _start(world: World, recording: Recording, replay: Replay, rules: ScenarioRules) -> None:
    """Put the ego down on its belly, as MetaDrive does, at its logged speed; then the first of the others."""
    for number in range(EGO + 1, len(world.cars)):
        remove(world, number)
    car, body, first = world.cars[EGO], world.bodies[EGO], recording.ego[0]
    build(world, EGO, car.model, replay.powers[0])
    place(body, first.x, first.y, 0.0, first.heading)
    body.vx, body.vy, body.speed_kmh = first.vx, first.vy, 3.6 * math.hypot(first.vx, first.vy)
    car.last_heading, replay.census[0].appeared = body.shown_heading, 1
    replay_frame(replay, world, 0, rules)
    replay.census[0].appeared += len(recording.lights)


@inner
def _measure(world: World, recording: Recording, ego: ScenarioEgo, task: SceneTask) -> None:
    """Fill in the rest of the ego's row."""
    car, body = world.cars[EGO], world.bodies[EGO]
    ego.on_solid_line = touches_solid(recording.lines, box_of(body), task.sensors[0].edge_m)
    judge_on_path(ego, body, car.steering, recording, task.rules[0])
    advise(ego, world.bodies, car.max_steering_rad, recording)


@inner
def _count_hazards(stage: Stage | None, ego: ScenarioEgo) -> None:
    if stage is not None:
        ego.hazards_met = stage.watch[0].met


@inner
def _observe(world: World, recording: Recording, ego: ScenarioEgo, task: SceneTask, out: Array) -> None:
    """Write ScenarioEnv's observation: side rays, the ego, points of its path, and the lidar."""
    sensors, body, route, lines = task.sensors[0], world.bodies[EGO], recording.route, recording.lines
    side_rays = task.rays[sensors.lidar_rays : sensors.lidar_rays + sensors.side_rays]
    line_rays, at = task.rays[sensors.lidar_rays + sensors.side_rays :], sensors.side_rays or 2
    left_m = ego.lateral_m + _PATH_WIDTH_M / 2
    out[0], out[1] = unit(left_m / ROAD_SCALE_M), unit((2 * _PATH_WIDTH_M - left_m) / ROAD_SCALE_M)
    scan_lines(lines, leftwards_fan(body, sensors.side_m), side_rays, sensors.edge_m, False, out)
    point = route[index_at(route, ego.distance_m - 0.1)]
    at += write_motion(world.cars[EGO], body, point.cos, point.sin, out[at:])
    out[at] = signed(2 * ego.lateral_m / LANE_SCALE_M)
    scan_lines(lines, leftwards_fan(body, sensors.lane_line_m), line_rays, sensors.edge_m, True, out[at:])
    at += sensors.lane_line_rays or 1
    at += _write_path(ego, body, route, task.rules[0], out[at:])
    write_lidar(world, EGO, ego, sensors, task.rays, out[at : sensors.size])


@inner
def _write_path(ego: ScenarioEgo, body: Body, route: Table[Point], rules: ScenarioRules, out: Array) -> int:
    """Write the checkpoints, the offset, the heading, and two numbers that MetaDrive leaves at 0."""
    at = write_checkpoints(body, route, ego.distance_m, rules.checkpoint_sides, out)
    point = route[index_at(route, ego.distance_m)]
    out[at] = signed(ego.lateral_m / rules.max_lateral_dist)
    out[at + 1] = signed(wrapped(math.atan2(point.sin, point.cos) - body.shown_heading) / math.pi)
    out[at + 2] = out[at + 3] = 0.0
    return at + 4
