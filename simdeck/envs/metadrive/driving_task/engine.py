"""The driving task's engine on MetaDrive's maps: an engine of `metadrive`, with a route and lights."""

import cmath
from collections.abc import Mapping
from typing import Any, NamedTuple, Protocol, cast

import numpy as np

from simdeck.core.batch import Mask
from simdeck.driving import road_users
from simdeck.driving.hazards.stage import Stage
from simdeck.driving.physics.bodies import ABSENT, CYCLIST, WALKER, Body, velocity_of
from simdeck.driving.road_users import RoadUser
from simdeck.driving.roads.polyline import coordinates_on, point_at
from simdeck.driving.simulator import Start
from simdeck.driving.task.birds_eye import RoadMap
from simdeck.driving.task.drive import start_drive, update_drive
from simdeck.driving.task.options import STEP_S
from simdeck.driving.task.progress import Progress, RoutePoint, route_of
from simdeck.driving.task.score import SCENERY, Score, touch
from simdeck.driving.task.views import Views
from simdeck.driving.world import DRIVING, EGO, SCRIPTED
from simdeck.envs.metadrive.continuous.batch import open_simulator
from simdeck.envs.metadrive.continuous.native.step import Episode
from simdeck.envs.metadrive.continuous.observations import observation_space
from simdeck.envs.metadrive.continuous.rewards import Ego
from simdeck.envs.metadrive.driving_task.lights import RouteLight, colour_of, most_throttle, place_lights
from simdeck.envs.metadrive.driving_task.options import MetaDriveTaskOptions
from simdeck.envs.metadrive.driving_task.roads import lane_route, map_of
from simdeck.kernels import Array, Table, inlined, kernel, new_table

_RUN_OUT_M = 8.0  # The goal is short of the road's end.
_TO_METADRIVE = np.array([-1.0, 1.0])  # Its steering is positive to the left.


class Trip(Protocol):
    """One world's clock, and how many of its rows of lights are in use."""

    steps: int
    light_count: int
    goal_m: float
    blocked_s: float


class Drives(NamedTuple):
    """The task's tables, each with a row for every world. The wide ones grow to fit the largest."""

    trips: Table[Trip]
    progress: Table[Progress]
    scores: Table[Score]
    users: Table[Table[RoadUser]]
    points: Table[Table[RoutePoint]]
    lights: Table[Table[RouteLight]]
    colours: Array


class MetaDriveTaskEngine:
    """The `TaskEngine` of `drive_metadrive`, on either of the engines of `metadrive`."""

    def __init__(self, owner: object, options: MetaDriveTaskOptions, count: int) -> None:
        self._options, self._is_native = options, options.of_simulator().engine == "native"
        self.simulator = open_simulator(owner, options.of_simulator(), count)
        self._observations = np.empty((count, observation_space(options.of_simulator()).shape[0]), np.float32)
        rows = (new_table(each, count) for each in (Trip, Progress, Score))
        wide = (new_table(each, (count, 1)) for each in (RoadUser, RoutePoint, RouteLight))
        self._drives = Drives._make((*rows, *wide, np.zeros((count, 1), np.int64)))
        self._roads: dict[int, RoadMap] = {}
        self.scores = self._drives.scores
        has_hazards = bool(options.of_simulator().hazards)
        self._counters = {"hazards_met": self.simulator.egos["hazards_met"]} if has_hazards else {}

    @property
    def views(self) -> Views:
        drives: Any = self._drives
        return Views(drives.users, drives.points, drives.progress, EGO)

    def counters(self) -> Mapping[str, Array]:
        return self._counters

    def start(self, starts: Mapping[int, Start], active: Mask) -> None:
        self.simulator.start(starts, active, self._observations)
        for world, start in starts.items():
            self._roads.pop(world, None)
            self._lay_route(world, start.noise_seed)
        self._take_in(active)

    def step(self, controls: Array, active: Mask) -> None:
        if self._is_native:
            _hold_traffic(self.simulator.episodes, active, self._drives)
        else:
            self.simulator.limit_traffic(self._most_throttle)
        self.simulator.step(controls * _TO_METADRIVE, active, self._observations)
        self._take_in(active)

    def roads(self, world: int) -> RoadMap:
        if world not in self._roads:
            self._roads[world] = map_of(self.simulator.world(world).network())
        return self._roads[world]

    def saved(self, world: int) -> Any:
        return self.simulator.saved(world), [table[world].copy() for table in cast(Any, self._drives)]

    def restore(self, world: int, saved: Any) -> None:
        self.simulator.restore(world, saved[0])
        self._store(world, **dict(zip(Drives._fields, saved[1], strict=True)))

    def close(self) -> None:
        self.simulator.close()

    def _lay_route(self, world: int, seed: int) -> None:
        shown, options = self.simulator.world(world), self._options
        network = shown.network()
        route = lane_route(network, int(self.simulator.egos["lane"][world]))
        goal_m, road_m = (
            route["along_m"][-1] - _RUN_OUT_M,
            network.lanes["width_m"][0] * (network.roads["lane_count"][0] - 0.5),
        )
        junctions_m = (
            _runners_junctions_m(shown.episode.stage, route) if self._is_native and options.lights else []
        )
        lights = place_lights(route, goal_m * options.lights, junctions_m, road_m, seed)
        self._store(
            world,
            trips=new_table(Trip, light_count=len(lights), goal_m=goal_m, blocked_s=options.blocked_s)[0],
            progress=new_table(Progress, point_count=len(route))[0],
            scores=new_table(Score)[0],
            users=new_table(RoadUser, len(shown.bodies)),
            points=route,
            lights=lights,
            colours=np.zeros(len(lights), np.int64),
        )

    def _store(self, world: int, **rows: Any) -> None:
        """Give a world these rows of the tables, and zeros after them."""
        for name, given in rows.items():
            table = getattr(self._drives, name)
            if table.ndim == 1:
                table[world] = given
                continue
            if len(given) > table.shape[1]:
                grown: Any = np.zeros((len(table), len(given)), table.dtype)
                grown[:, : table.shape[1]] = table
                self._drives, table = self._drives._replace(**{name: grown}), grown
            row = table[world].view(np.uint8)  # numpy copies records field by field, and bytes all at once.
            row[: given.nbytes], row[given.nbytes :] = given.view(np.uint8), 0

    def _take_in(self, active: Mask) -> None:
        if self._is_native:
            _take_in_all(self.simulator.episodes, active, self.simulator.egos, self._drives)
        else:
            _take_in(self.simulator.bodies, self.simulator.roles, self.simulator.egos[0], self._drives, 0)

    def _most_throttle(self, body: Body) -> float:
        trip = self._drives.trips
        lights = self._drives.lights[0][: trip["light_count"][0]]
        return most_throttle(body, self._drives.points[0], lights, (trip["steps"][0] - 1) * STEP_S)


def _runners_junctions_m(stage: Stage | None, route: Table[RoutePoint]) -> list[float]:
    """Where the route enters the junctions at which a hazard crosses. Those get a light, for it to run."""
    if stage is None:
        return []
    entries_m = [
        facing_m for facing_m, at_m in stage.hazards[["facing_m", "at_m"]].tolist() if facing_m != at_m
    ]
    places = [coordinates_on(route, *point_at(stage.route, each)) for each in entries_m]
    return [along_m for along_m, _ in places if along_m < route["along_m"][-1]]


@kernel(allocates=True)
def _hold_traffic(episodes: list[Episode], active: Mask, drives: Drives) -> None:
    """Limit the throttle of the traffic that comes to a light."""
    for env in range(len(active)):
        if active[env]:
            world, trip, route = (
                episodes[env].world,
                drives.trips[env],
                route_of(drives.progress[env], drives.points[env]),
            )
            for number in range(len(world.cars)):
                if world.cars[number].role == DRIVING:
                    lights, time_s = drives.lights[env][: trip.light_count], (trip.steps - 1) * STEP_S
                    world.cars[number].restraint = 1 - most_throttle(
                        world.bodies[number], route, lights, time_s
                    )


@kernel(allocates=True)
def _take_in_all(episodes: list[Episode], active: Mask, egos: Table[Ego], drives: Drives) -> None:
    """`_take_in` each active world."""
    for env in range(len(active)):
        if active[env]:
            world = episodes[env].world
            _take_in(world.bodies, world.cars["role"], egos[env], drives, env)


@kernel
def _take_in(bodies: Table[Body], roles: Array, flags: Ego, drives: Drives, env: int) -> None:
    """Bring one world's road users, lights, progress and score up to date, after a start or a step."""
    trip, progress, score, users = (
        drives.trips[env],
        drives.progress[env],
        drives.scores[env],
        drives.users[env],
    )
    ego, route, time_s = users[EGO], route_of(progress, drives.points[env]), trip.steps * STEP_S
    position, direction = ego.position, ego.direction
    for number in range(len(users)):
        users[number].kind = road_users.ABSENT
        if number < len(bodies) and bodies[number].kind != ABSENT:
            _describe(bodies[number], users[number], roles[number] == SCRIPTED)
    for number in range(trip.light_count):
        drives.colours[env, number] = colour_of(drives.lights[env][number], time_s)
    if trip.steps:
        # Over the whole step, since a braked car trembles too fast to count as standing.
        ego.speed_m_s = ((ego.position - position) * ego.direction.conjugate()).real / STEP_S
        progress.yaw_rate_rad_s = cmath.phase(direction * ego.direction.conjugate()) / STEP_S
    else:
        start_drive(progress, score, ego, route, trip.goal_m, trip.blocked_s)
    if flags.crash_human:
        touch(score, ego.position, SCENERY, road_users.WALKER, time_s)
    elif flags.crash_vehicle or flags.crash_object:
        touch(
            score,
            ego.position,
            SCENERY,
            road_users.CAR if flags.crash_vehicle else road_users.OBSTACLE,
            time_s,
        )
    score.is_outside_lanes, score.off_road = flags.out_of_route, not flags.on_lane
    update_drive(progress, score, ego, route, drives.colours[env], time_s)
    trip.steps += 1


@inlined
def _describe(body: Body, user: RoadUser, is_scripted: bool) -> None:
    vx, vy = velocity_of(body)
    user.position, user.velocity = complex(body.shown_x, body.shown_y), complex(vx, vy)
    user.direction, user.is_scripted = complex(body.shown_forward_x, body.shown_forward_y), is_scripted
    user.speed_m_s = vx * body.shown_forward_x + vy * body.shown_forward_y
    user.half_length_m, user.half_width_m = body.length_m / 2, body.width_m / 2
    user.kind = road_users.CAR
    if body.kind == WALKER:
        user.kind = road_users.WALKER
    elif body.kind == CYCLIST:
        user.kind = road_users.CYCLIST
