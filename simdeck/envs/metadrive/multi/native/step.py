"""The kernel that starts and steps scenes whose cars arrive, crash and enter."""

import numpy as np
from numpy.typing import NDArray

from simdeck.envs.metadrive.continuous.native.rays import Directions
from simdeck.envs.metadrive.continuous.native.scenes import MODEL_BODIES, RANDOM_MODELS
from simdeck.envs.metadrive.continuous.native.sensors import observe
from simdeck.envs.metadrive.continuous.native.stages import (
    judge_car,
    move_bodies,
    spawn_body,
    start_bodies,
    take_controls,
    wake_traffic,
)
from simdeck.envs.metadrive.continuous.native.tables import CONTROLLED, GONE, PARKED
from simdeck.envs.metadrive.continuous.observations import Observation
from simdeck.envs.metadrive.maps.network import NONE, Row, Table, point_on
from simdeck.envs.metadrive.multi.scenes import SLOT_M
from simdeck.envs.metadrive.multi.trips import begin_step, end_step, report, seat_new_car
from simdeck.envs.metadrive.physics.bodies import ABSENT, is_car, wreck
from simdeck.envs.metadrive.physics.contacts import box_of, boxes_overlap
from simdeck.envs.metadrive.physics.world import index_bodies
from simdeck.kernels import inner, kernel
from simdeck.splitmix import uniform

START, DRIVE, TURN_OVER = 1, 2, 4
"""The stages: set a world up from its spawns or move its cars, and then let cars leave and enter."""

_ENTRANCE_WIDTH_M = 3.0


@kernel
def run_scenes(
    stages: int,
    active: NDArray[np.bool_],
    controls: NDArray[np.float64],
    observations: Observation,
    coming: Table,
    settings: Table,
    rules: Table,
    rays: Directions,
    episodes: Table,
    all_seats: Table,
    all_entrances: Table,
    headers: Table,
    all_egos: Table,
    all_bodies: Table,
    all_cars: Table,
    all_spawns: Table,
    all_lanes: Table,
    all_roads: Table,
) -> None:
    """Run some stages in the active worlds. `controls` and `observations` have a row for every seat."""
    setting, rule, count = settings[0], rules[0], all_seats.shape[1]
    size = setting.observation_size
    for world in range(len(active)):
        if not active[world]:
            continue
        first = world * count
        header, episode, seats = headers[world], episodes[world], all_seats[world]
        egos, roads, out = all_egos[world], all_roads[world], observations[first : first + count]
        bodies, cars = all_bodies[world, : header.body_count], all_cars[world, : header.body_count]
        spawns, lanes = all_spawns[world, : header.spawn_count], all_lanes[world, : header.lane_count]
        if stages & START:
            start_bodies(spawns, bodies, cars, lanes, roads)
        elif stages & DRIVE:
            begin_step(seats, episode)
            _drive(controls[first : first + count], seats, egos, spawns, bodies, cars, lanes, setting)
            move_bodies(header, setting, spawns, bodies, cars, lanes, roads)
        for number in range(count):
            if stages != TURN_OVER and cars[number].role == CONTROLLED:
                judge_car(egos[number], number, bodies, cars, lanes, roads, rule)
                _tell_seat(seats[number], egos[number], rule)
                observe(egos[number], number, bodies, cars, lanes, roads, setting, rays, out[number, :size])
        if not stages & TURN_OVER:
            continue
        free = _retire(seats, bodies, cars, coming[0].delay_done, out)
        if free != NONE and coming[0].allow_respawn and episode.steps < rule.max_steps:
            entrance = _clear_entrance(all_entrances[world], bodies, lanes, episode)
            if entrance != NONE:
                _draw_car(spawns[free], all_entrances[world, entrance], coming[0], episode)
                _enter(free, egos[free], spawns, bodies, cars, lanes, roads)
                judge_car(egos[free], free, bodies, cars, lanes, roads, rule)
                seat_new_car(seats[free], egos[free])
                observe(egos[free], free, bodies, cars, lanes, roads, setting, rays, out[free, :size])
        end_step(seats, episode, rule.max_steps)


@inner
def _drive(
    controls: NDArray[np.float64],
    seats: Table,
    egos: Table,
    spawns: Table,
    bodies: Table,
    cars: Table,
    lanes: Table,
    settings: Row,
) -> None:
    """Hand each car its controls, and take away the wrecks whose time is up."""
    for number in range(len(seats)):
        car = cars[number]
        if car.role == CONTROLLED:
            car.steering, car.throttle = controls[number, 0], controls[number, 1]
            take_controls(egos[number], car, bodies[number], settings)
            wake_traffic(lanes[car.lane].road, spawns[len(seats) :], cars[len(seats) :])
        elif car.role == PARKED:
            seats[number].wreck_steps -= 1
            if seats[number].wreck_steps <= 0:
                car.role, bodies[number].kind = GONE, ABSENT


@inner
def _tell_seat(seat: Row, ego: Row, rules: Row) -> None:
    if ego.steps == 0:
        seat_new_car(seat, ego)
        return
    # Without `out_of_road_done`, MetaDrive lets a car that is off the road go on even after a crash.
    if ego.out_of_road and not (rules.out_of_road_done or ego.arrive_dest) and ego.steps < rules.max_steps:
        ego.terminated = False
    report(seat, ego)


@inner
def _retire(seats: Table, bodies: Table, cars: Table, delay_done: int, observations: Observation) -> int:
    """Take away the cars that have arrived and wreck those that have failed. Returns the first free seat."""
    free = NONE
    for number in range(len(seats)):
        seat, car = seats[number], cars[number]
        if seat.trip_ended and (seat.arrive_dest or delay_done == 0):
            car.role, bodies[number].kind = GONE, ABSENT
        elif seat.trip_ended:
            car.role, seat.wreck_steps = PARKED, delay_done
            wreck(bodies[number])
        if seat.seat_waiting and not seat.timed_out:  # A learner bootstraps from that last one.
            observations[number, :] = 0
        if car.role == GONE and free == NONE:
            free = number
    return free


@inner
def _clear_entrance(entrances: Table, bodies: Table, lanes: Table, episode: Row) -> int:
    """One of the entrances that no car touches, each as likely as the others, or NONE."""
    chosen, clear = NONE, 0
    for number in range(len(entrances)):
        if entrances[number].lane != NONE and _is_clear(lanes[entrances[number].lane], bodies):
            clear += 1
            if uniform(episode) * clear < 1:
                chosen = number
    return chosen


@inner
def _is_clear(lane: Row, bodies: Table) -> bool:
    x, y = point_on(lane, SLOT_M / 2, 0.0)
    region = x, y, lane.cos, lane.sin, SLOT_M / 2, _ENTRANCE_WIDTH_M / 2
    for body in bodies:  # numba compiles no generator expressions.
        if is_car(body) and abs(body.x - x) < 2 * SLOT_M and boxes_overlap(region, box_of(body)):
            return False
    return True


@inner
def _draw_car(spawn: Row, entrance: Row, coming: Row, episode: Row) -> None:
    spawn.lane, spawn.along_m, spawn.lateral_m, spawn.power = entrance.lane, SLOT_M / 2, 0.0, uniform(episode)
    spawn.model = int(uniform(episode) * RANDOM_MODELS) if coming.model == NONE else coming.model
    if coming.u_turns:
        spawn.destination = int(uniform(episode) * coming.arms)
    else:
        spawn.destination = (entrance.arm + 1 + int(uniform(episode) * (coming.arms - 1))) % coming.arms


@inner
def _enter(
    number: int, ego: Row, spawns: Table, bodies: Table, cars: Table, lanes: Table, roads: Table
) -> None:
    bodies[number] = MODEL_BODIES[spawns[number].model]
    cars[number].model, cars[number].role = spawns[number].model, CONTROLLED
    spawn_body(spawns[number], number, bodies, cars[number], lanes, roads)
    index_bodies(bodies)
    ego.steps, ego.distance_m, ego.total_cost, ego.terminated, ego.truncated = 0, 0.0, 0.0, False, False
