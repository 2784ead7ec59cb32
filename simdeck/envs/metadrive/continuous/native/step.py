"""The kernels that start and step the native engine's worlds, in the order of MetaDrive's managers."""

from typing import Any, NamedTuple, Protocol

from simdeck.core.batch import Mask
from simdeck.driving.hazards.stage import Stage, play_hazards, set_stage, watch_ego
from simdeck.driving.physics.bodies import CAR, Body, forward_speed
from simdeck.driving.physics.models import TOP_SPEED_KMH
from simdeck.driving.physics.room import has_room
from simdeck.driving.physics.step import advance, note_touches, only_leans
from simdeck.driving.roads.lanes import BACKWARD, Lane, Road, coordinates
from simdeck.driving.roads.navigation import localise
from simdeck.driving.sensors.headway import room_ahead
from simdeck.driving.sensors.lines import touched_lines
from simdeck.driving.sensors.rays import Directions
from simdeck.driving.traffic.controls import apply_controls
from simdeck.driving.traffic.lane_driver import METADRIVE_HABITS, drive_traffic
from simdeck.driving.traffic.neighbours import chain_by_lane
from simdeck.driving.traffic.spawn import Spawn, pose_of, put_on_lane, set_power, start_bodies, wake_traffic
from simdeck.driving.world import DRIVING, EGO, Car, World, remove
from simdeck.envs.metadrive.continuous.native.observation import Sensors, observe, route_margins_m
from simdeck.envs.metadrive.continuous.rewards import Ego, Rules, judge
from simdeck.envs.metadrive.outcomes import Outcome
from simdeck.kernels import Array, Table, inner, kernel

_ARRIVAL_M = 5.0


class Physics(Protocol):
    """The options that move the cars."""

    physics_world_step_size: float
    decision_repeat: int
    enable_reverse: bool
    mend_reverse: bool


class Task(NamedTuple):
    """What all the episodes of a batch share. Each table has one row."""

    physics: Table[Physics]
    rules: Table[Rules]
    sensors: Table[Sensors]
    rays: Directions


class Episode(NamedTuple):
    """One episode on a procedural map."""

    world: World
    spawns: Table[Spawn]
    re_entries: Table[Spawn]
    re_entries_used: Array
    """One number."""
    stage: Stage | None


@kernel(allocates=True)
def run_episodes(
    episodes: list[Episode],
    starting: bool,
    active: Mask,
    controls: Array,
    task: Task,
    egos: Table[Ego],
    out: Array,
) -> None:
    """Step the active episodes, or if `starting`, set them up. `out` has a row for each one's observation."""
    for env in range(len(active)):
        if not active[env]:
            continue
        episode, ego = episodes[env], egos[env]
        if starting:
            start(episode)
        else:
            take_controls(episode.world, EGO, ego, controls[env], task.physics[0])
            move_bodies(episode, task.physics[0])
        judge_car(episode.world, EGO, ego, task)
        _look_out(episode.stage, episode.world.bodies, ego)
        observe(episode.world, EGO, ego, task.sensors[0], task.rays, out[env])


@inner
def start(episode: Episode) -> None:
    """Put down the bodies of a new episode."""
    start_bodies(episode.world, episode.spawns, 0.0)
    set_stage(episode.stage, episode.world)
    for number in range(len(episode.spawns)):
        if episode.world.bodies[number].kind == CAR:
            find_first_lane(episode.world, number)


@inner
def find_first_lane(world: World, number: int) -> None:
    """Localise a car that has just been put down. In a junction, it may find another lane than its own."""
    car = world.cars[number]
    localise(car, world.bodies[number], world.lanes, world.roads)
    car.target_lane, car.target_kmh = car.lane, METADRIVE_HABITS.cruise_kmh[0]


@inner
def take_controls(world: World, number: int, ego: Any, controls: Array, physics: Physics) -> None:
    """Begin a controlled car's step, with its steering and throttle."""
    car, body = world.cars[number], world.bodies[number]
    ego.steps += 1
    car.steering, car.throttle = controls[0], controls[1]
    car.last_x, car.last_y, car.last_heading = body.shown_x, body.shown_y, body.shown_heading
    body.hit_car = body.hit_obstacle = body.hit_human = False
    apply_controls(car, body, physics.enable_reverse)
    if physics.mend_reverse and 3.6 * forward_speed(body) < -TOP_SPEED_KMH:
        body.engine_force = max(body.engine_force, 0.0)
    if len(world.lanes):
        wake_traffic(world.cars, world.lanes[car.lane].road)


@inner
def move_bodies(episode: Episode, physics: Physics) -> None:
    """Drive the traffic for a step. A car that leaves the lanes goes, or comes back at an entrance."""
    world = episode.world
    play_hazards(episode.stage, world, physics.physics_world_step_size * physics.decision_repeat)
    chain_by_lane(world)
    drive_traffic(world, METADRIVE_HABITS)
    advance(world.bodies, physics.physics_world_step_size, physics.decision_repeat)
    for number in range(len(world.cars)):
        car = world.cars[number]
        if car.role != DRIVING:
            continue
        localise(car, world.bodies[number], world.lanes, world.roads)
        if not car.on_lane and len(episode.re_entries):
            _try_to_re_enter(episode, number)
        elif not car.on_lane:
            remove(world, number)


@inner
def _try_to_re_enter(episode: Episode, number: int) -> None:
    """If the place is taken, the car drives on, and tries the next one in the next step."""
    world = episode.world
    spawn = episode.re_entries[int(episode.re_entries_used[0]) % len(episode.re_entries)]
    episode.re_entries_used[0] += 1
    x, y, heading = pose_of(spawn, world.lanes)
    if not spawn.needs_room or has_room(world.bodies, number, x, y, heading):
        set_power(world.cars[number], spawn.power)
        put_on_lane(world, number, spawn, 0.0)
        find_first_lane(world, number)


@inner
def judge_car(world: World, number: int, ego: Ego, task: Task) -> None:
    """Fill in a controlled car's row."""
    rules, body = task.rules[0], world.bodies[number]
    _measure(ego, world.cars[number], body, world.lanes, world.roads)
    note_crashes(world.bodies, number, ego)
    touches = touched_lines(body, world.lanes, task.sensors[0].edge_m, rules.on_broken_line_done)
    ego.on_solid_line, ego.on_broken_line, ego.crash_sidewalk = touches
    judge(ego, rules)


@inner
def note_crashes(bodies: Table[Body], number: int, outcome: Outcome) -> None:
    """Fill in what a car has hit in this step, or touches now."""
    body = bodies[number]
    note_touches(bodies, number)
    # Bullet holds a pushed car at no distance, so rounding decides: it reports half of those steps.
    unreported = outcome.crash_vehicle and body.hit_car and only_leans(bodies, number)
    outcome.crash_vehicle, outcome.crash_object = body.hit_car and not unreported, body.hit_obstacle
    outcome.crash_human = body.hit_human


@inner
def _look_out(stage: Stage | None, bodies: Table[Body], ego: Ego) -> None:
    """Fill in what the info has only with hazards."""
    if stage is None:
        return
    watch = stage.watch[0]
    watch_ego(stage, bodies[EGO])
    ego.hazards_met = watch.met
    ego.room_m = room_ahead(bodies, EGO + 1, stage.route, watch.along_m, watch.right_m)[0]


@inner
def _measure(ego: Ego, car: Car, body: Body, lanes: Table[Lane], roads: Table[Road]) -> None:
    """Fill in where a controlled car is on its lane and on its route."""
    x, y, last_road = body.shown_x, body.shown_y, car.road
    along_m = coordinates(lanes[roads[last_road].first_lane], x, y)[0]
    localise(car, body, lanes, roads)
    road, lane = roads[car.road], lanes[car.lane]
    leftmost = lanes[road.first_lane]
    ego.distance_m += along_m - car.route_along_m
    car.route_along_m = along_m if car.road == last_road else coordinates(leftmost, x, y)[0]
    ego.route_completion = ego.distance_m / car.route_length_m
    ego.speed_kmh, ego.on_lane = body.speed_kmh, car.on_lane
    ego.lane, ego.lateral_m, ego.lane_width_m = lane.place, car.lateral_m, lane.width_m
    ego.out_of_route = min(route_margins_m(body, leftmost, road)) < 0

    followed = lane if lane.road == car.road else leftmost
    ego.reward_reversed = lane.road != car.road and road.destination == BACKWARD
    along_m, ego.route_lateral_m = coordinates(followed, x, y)
    ego.progress_m = along_m - coordinates(followed, car.last_x, car.last_y)[0]

    final = lanes[roads[car.last_road].first_lane + roads[car.last_road].lane_count - 1]
    along_m, lateral_m = coordinates(final, x, y)
    within_road = (0.5 - road.lane_count) * lane.width_m <= lateral_m <= lane.width_m / 2
    ego.arrive_dest = abs(along_m - final.length_m) < _ARRIVAL_M and within_road
