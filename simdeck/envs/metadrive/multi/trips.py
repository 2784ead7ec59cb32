"""Seats, and the count of the trips that their cars make. It is the same on both engines."""

import numpy as np

from simdeck.core.info_keys import SEAT_WAITING, TRIP_ENDED
from simdeck.envs.metadrive.continuous.rewards import INFO
from simdeck.envs.metadrive.physics.bodies import Row, Table
from simdeck.kernels import inner, kernel

SHARES = ("success", "crash", "out_of_road", "timeout")
_SEAT_INFO = [
    *INFO,
    *((name, "?") for name in ("timed_out", TRIP_ENDED, SEAT_WAITING)),
    ("trips", "i8"),
    *((f"{name}_rate", "f8") for name in SHARES),
    ("cost_per_trip", "f8"),
]
INFO_KEYS = tuple(name for name, _ in _SEAT_INFO)

SEAT = np.dtype(
    [
        *_SEAT_INFO,
        *(("reward", "f8"), ("terminated", "?"), ("truncated", "?")),
        ("wreck_steps", "i8"),
        *((name, "?") for name in ("has_crashed", "has_left_road")),  # In this trip, which may go on.
        *((f"{name}_trips", "i8") for name in SHARES),
        ("cost_of_trips", "f8"),
    ],
    align=True,
)
"""What a seat's agent is told after a step, how long its wreck stays, and the totals of its own trips."""
EPISODE = np.dtype([("steps", "i8"), ("random_state", "u8")])
"""A scene's steps, and the native engine's random state."""


@kernel
def begin_step(seats: Table, episode: Row) -> None:
    episode.steps += 1
    for seat in seats:
        seat.reward = seat.step_reward = seat.cost = 0.0
        seat.trip_ended = seat.timed_out = seat.arrive_dest = seat.out_of_road = seat.crash = False
        seat.crash_vehicle = seat.crash_object = seat.crash_building = seat.crash_sidewalk = False


@kernel
def report(seat: Row, ego: Row) -> None:
    """Tell the seat how its car has fared, and count the trip if it has ended."""
    _copy_info(seat, ego)
    seat.trip_ended = seat.seat_waiting = ego.terminated or ego.truncated
    seat.timed_out = ego.truncated
    seat.has_crashed |= ego.crash
    seat.has_left_road |= ego.out_of_road
    if seat.trip_ended:
        _count_trip(seat)


@kernel
def seat_new_car(seat: Row, ego: Row) -> None:
    """If the seat's last trip ended in this very step, its reward and info stay those of that trip."""
    if not seat.trip_ended:
        _copy_info(seat, ego)
        seat.reward = seat.step_reward = seat.cost = 0.0
    seat.seat_waiting = False


@kernel
def end_step(seats: Table, episode: Row, max_steps: float) -> None:
    over = True
    for seat in seats:
        over &= seat.seat_waiting
    for seat in seats:
        seat.truncated = over and episode.steps >= max_steps
        seat.terminated = over and not seat.truncated


@inner
def _count_trip(seat: Row) -> None:
    seat.trips += 1
    seat.success_trips += seat.arrive_dest
    seat.crash_trips += seat.has_crashed
    seat.out_of_road_trips += seat.has_left_road
    seat.timeout_trips += seat.timed_out
    seat.cost_of_trips += seat.total_cost
    seat.has_crashed = seat.has_left_road = False
    seat.success_rate = seat.success_trips / seat.trips
    seat.crash_rate = seat.crash_trips / seat.trips
    seat.out_of_road_rate = seat.out_of_road_trips / seat.trips
    seat.timeout_rate = seat.timeout_trips / seat.trips
    seat.cost_per_trip = seat.cost_of_trips / seat.trips


@inner
def _copy_info(seat: Row, ego: Row) -> None:
    seat.speed_kmh, seat.distance_m, seat.route_completion = (
        ego.speed_kmh,
        ego.distance_m,
        ego.route_completion,
    )
    seat.lane, seat.lateral_m, seat.lane_width_m = ego.lane, ego.lateral_m, ego.lane_width_m
    seat.arrive_dest, seat.out_of_road, seat.crash = ego.arrive_dest, ego.out_of_road, ego.crash
    seat.crash_vehicle, seat.crash_object = ego.crash_vehicle, ego.crash_object
    seat.crash_building, seat.crash_sidewalk = ego.crash_building, ego.crash_sidewalk
    seat.reward, seat.step_reward, seat.cost, seat.total_cost = (
        ego.reward,
        ego.step_reward,
        ego.cost,
        ego.total_cost,
    )
