"""The kernel that starts and steps scenes whose cars arrive, crash and enter."""

from typing import NamedTuple, Protocol

from simdeck.core.batch import Mask
from simdeck.driving.physics.bodies import WRECK, Body, is_car
from simdeck.driving.physics.contacts import Box, box_of, boxes_overlap
from simdeck.driving.physics.step import index_bodies
from simdeck.driving.roads.lanes import NONE, Lane, point_on
from simdeck.driving.traffic.spawn import Spawn, build, put_on_lane
from simdeck.driving.world import CONTROLLED, GONE, PARKED, World, remove
from simdeck.envs.metadrive.continuous.native.observation import observe
from simdeck.envs.metadrive.continuous.native.starts import RANDOM_MODELS
from simdeck.envs.metadrive.continuous.native.step import (
    Episode,
    Physics,
    Task,
    find_first_lane,
    judge_car,
    move_bodies,
    start,
    take_controls,
)
from simdeck.envs.metadrive.continuous.rewards import Ego, Rules
from simdeck.envs.metadrive.multi.scenes import SLOT_M
from simdeck.envs.metadrive.multi.trips import Clock, Seat, begin_step, end_step, report, seat_new_car
from simdeck.kernels import Array, Table, inner, kernel
from simdeck.splitmix import uniform

START, DRIVE, TURN_OVER = 1, 2, 4
"""The stages: set a world up from its spawns or move its cars, and then let cars leave and enter."""

_ENTRANCE_WIDTH_M = 3.0


class Entrance(Protocol):
    """A lane at whose start new cars enter."""

    lane: int
    arm: int


class Turnover(Protocol):
    """How cars come and go."""

    arms: int
    u_turns: bool
    model: int  # With NONE, it is drawn for each.
    allow_respawn: bool
    delay_done: int


class Seating(NamedTuple):
    """The seats of a batch and their cars, by env and then by seat, and one row of options."""

    seats: Table[Table[Seat]]
    egos: Table[Table[Ego]]
    turnover: Table[Turnover]


class SeatedEpisode(NamedTuple):
    """An episode whose first bodies are the cars of the seats."""

    world: World
    base: Episode
    clock: Table[Clock]
    entrances: Table[Entrance]


@kernel(allocates=True)
def run_seats(
    episodes: list[SeatedEpisode],
    stages: int,
    active: Mask,
    controls: Array,
    task: Task,
    seating: Seating,
    out: Array,
) -> None:
    """Run some stages of the active episodes. `controls` and the observations have a row for every seat."""
    for env in range(len(active)):
        if not active[env]:
            continue
        episode, seats, egos = episodes[env], seating.seats[env], seating.egos[env]
        first, last = env * len(seats), (env + 1) * len(seats)
        if stages & START:
            start(episode.base)
        elif stages & DRIVE:
            begin_step(seats, episode.clock[0])
            _drive(episode.world, controls[first:last], seats, egos, task.physics[0])
            move_bodies(episode.base, task.physics[0])
        if stages != TURN_OVER:
            _judge(episode.world, seats, egos, task, out[first:last])
        if stages & TURN_OVER:
            _turn_over(episode, seats, egos, task, seating.turnover[0], out[first:last])


@inner
def _drive(world: World, controls: Array, seats: Table[Seat], egos: Table[Ego], physics: Physics) -> None:
    """Hand each car its controls, and take away the wrecks whose time is up."""
    for number in range(len(seats)):
        if world.cars[number].role == CONTROLLED:
            take_controls(world, number, egos[number], controls[number], physics)
        elif world.cars[number].role == PARKED:
            seats[number].wreck_steps -= 1
            if seats[number].wreck_steps <= 0:
                remove(world, number)


@inner
def _judge(world: World, seats: Table[Seat], egos: Table[Ego], task: Task, out: Array) -> None:
    """Measure and observe each car that drives."""
    for number in range(len(seats)):
        if world.cars[number].role == CONTROLLED:
            judge_car(world, number, egos[number], task)
            _tell_seat(seats[number], egos[number], task.rules[0])
            observe(world, number, egos[number], task.sensors[0], task.rays, out[number])


@inner
def _turn_over(
    episode: SeatedEpisode, seats: Table[Seat], egos: Table[Ego], task: Task, turnover: Turnover, out: Array
) -> None:
    """Retire the cars whose trips have ended, and let at most one enter."""
    world, clock, max_steps = episode.world, episode.clock[0], task.rules[0].max_steps
    free = _retire(world, seats, turnover.delay_done, out)
    if free != NONE and turnover.allow_respawn and clock.steps < max_steps:
        entrance = _clear_entrance(world, episode.entrances, clock)
        if entrance != NONE:
            _draw_car(episode.base.spawns[free], episode.entrances[entrance], turnover, clock)
            _enter(world, free, egos[free], episode.base.spawns[free])
            judge_car(world, free, egos[free], task)
            seat_new_car(seats[free], egos[free])
            observe(world, free, egos[free], task.sensors[0], task.rays, out[free])
    end_step(seats, clock, max_steps)


@inner
def _tell_seat(seat: Seat, ego: Ego, rules: Rules) -> None:
    if ego.steps == 0:
        seat_new_car(seat, ego)
        return
    # Without `out_of_road_done`, MetaDrive lets a car that is off the road go on even after a crash.
    if ego.out_of_road and not (rules.out_of_road_done or ego.arrive_dest) and ego.steps < rules.max_steps:
        ego.terminated = False
    report(seat, ego)


@inner
def _retire(world: World, seats: Table[Seat], delay_done: int, observations: Array) -> int:
    """Take away the cars that have arrived and wreck those that have failed. Returns the first free seat."""
    free = NONE
    for number in range(len(seats)):
        seat, car = seats[number], world.cars[number]
        if seat.trip_ended and (seat.arrive_dest or delay_done == 0):
            remove(world, number)
        elif seat.trip_ended:
            car.role, seat.wreck_steps = PARKED, delay_done
            world.bodies[number].kind = WRECK
        if seat.seat_waiting and not seat.timed_out:  # A learner bootstraps from that last one.
            observations[number, :] = 0
        if car.role == GONE and free == NONE:
            free = number
    return free


@inner
def _clear_entrance(world: World, entrances: Table[Entrance], clock: Clock) -> int:
    """One of the entrances that no car touches, each as likely as the others, or NONE."""
    chosen, clear = NONE, 0
    for number in range(len(entrances)):
        if _is_clear(world.lanes[entrances[number].lane], world.bodies):
            clear += 1
            if uniform(clock) * clear < 1:
                chosen = number
    return chosen


@inner
def _is_clear(lane: Lane, bodies: Table[Body]) -> bool:
    x, y = point_on(lane, SLOT_M / 2, 0.0)
    region = Box(x, y, lane.cos, lane.sin, SLOT_M / 2, _ENTRANCE_WIDTH_M / 2)
    for body in bodies:  # numba compiles no generator expressions.
        if is_car(body) and abs(body.x - x) < 2 * SLOT_M and boxes_overlap(region, box_of(body)):
            return False
    return True


@inner
def _draw_car(spawn: Spawn, entrance: Entrance, turnover: Turnover, clock: Clock) -> None:
    """Draw a new car's power, model and goal."""
    spawn.lane, spawn.along_m, spawn.lateral_m, spawn.power = entrance.lane, SLOT_M / 2, 0.0, uniform(clock)
    spawn.model = int(uniform(clock) * RANDOM_MODELS) if turnover.model == NONE else turnover.model
    if turnover.u_turns:
        spawn.destination = int(uniform(clock) * turnover.arms)
    else:
        spawn.destination = (entrance.arm + 1 + int(uniform(clock) * (turnover.arms - 1))) % turnover.arms


@inner
def _enter(world: World, number: int, ego: Ego, spawn: Spawn) -> None:
    """Give a seat a new car."""
    build(world, number, spawn.model, spawn.power)
    world.cars[number].role = CONTROLLED
    put_on_lane(world, number, spawn, 0.0)
    find_first_lane(world, number)
    index_bodies(world.bodies)
    ego.steps, ego.distance_m, ego.total_cost, ego.terminated, ego.truncated = 0, 0.0, 0.0, False, False
