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

SEAT = np.dtype([*_SEAT_INFO, ("reward", "f8"), ("wreck_steps", "i8")], align=True)
"""What a seat's agent is told after a step, and for how many more steps its wreck stays."""
EPISODE = np.dtype(
    [
        *((name, "i8") for name in ("steps", "trips", *SHARES)),
        ("cost", "f8"),
        ("random_state", "u8"),
        ("terminated", "?"),
        ("truncated", "?"),
    ],
    align=True,
)
"""The totals of a scene's trips, the native engine's random state, and how the episode has ended."""


@kernel
def begin_step(seats: Table, episode: Row) -> None:
    episode.steps += 1
    for seat in seats:
        seat.reward = seat.step_reward = seat.cost = 0.0
        seat.trip_ended = seat.timed_out = seat.arrive_dest = seat.out_of_road = seat.crash = False
        seat.crash_vehicle = seat.crash_object = seat.crash_building = seat.crash_sidewalk = False


@kernel
def report(seat: Row, ego: Row, episode: Row) -> None:
    """Tell the seat how its car has fared, and count the trip if it has ended."""
    _copy_info(seat, ego)
    seat.trip_ended = seat.seat_waiting = ego.terminated or ego.truncated
    seat.timed_out = ego.truncated
    if seat.trip_ended:
        episode.trips += 1
        episode.success += ego.arrive_dest
        episode.crash += ego.crash
        episode.out_of_road += ego.out_of_road
        episode.timeout += ego.truncated
        episode.cost += ego.total_cost


@kernel
def seat_new_car(seat: Row, ego: Row) -> None:
    """If the seat's last trip ended in this very step, its reward and info stay those of that trip."""
    if not seat.trip_ended:
        _copy_info(seat, ego)
        seat.reward = seat.step_reward = seat.cost = 0.0
    seat.seat_waiting = False


@kernel
def end_step(seats: Table, episode: Row, max_steps: float) -> None:
    over, trips = True, max(episode.trips, 1)
    for seat in seats:
        over &= seat.seat_waiting
        seat.trips, seat.cost_per_trip = episode.trips, episode.cost / trips
        seat.success_rate, seat.crash_rate = episode.success / trips, episode.crash / trips
        seat.out_of_road_rate, seat.timeout_rate = episode.out_of_road / trips, episode.timeout / trips
    episode.truncated = over and episode.steps >= max_steps
    episode.terminated = over and not episode.truncated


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
