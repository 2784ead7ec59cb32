"""Seats, and the count of the trips that their cars make. It is the same on both engines."""

from typing import Protocol

from simdeck.core.info_keys import SEAT_WAITING, TRIP_ENDED
from simdeck.envs.metadrive.continuous.rewards import STEERING_INFO_KEYS, Ego
from simdeck.envs.metadrive.outcomes import Outcome
from simdeck.kernels import Int64, RandomState, Table, inner, kernel

SEAT_INFO_KEYS = (
    *(*STEERING_INFO_KEYS, "timed_out", TRIP_ENDED, SEAT_WAITING, "trips"),
    *("success_rate", "crash_rate", "out_of_road_rate", "timeout_rate", "cost_per_trip"),
)


class Seat(Outcome, Protocol):
    """What a seat's agent is told after a step, how long its wreck stays, and the totals of its own trips."""

    timed_out: bool
    trip_ended: bool
    seat_waiting: bool
    trips: Int64
    success_rate: float
    crash_rate: float
    out_of_road_rate: float
    timeout_rate: float
    cost_per_trip: float
    wreck_steps: int
    # In this trip, which may go on.
    has_crashed: bool
    has_left_road: bool


class Clock(Protocol):
    """An episode's steps, and the native engine's random state."""

    steps: Int64
    random_state: RandomState


@kernel
def begin_step(seats: Table[Seat], clock: Clock) -> None:
    """Count a step, and clear what the seats were told of the last."""
    clock.steps += 1
    for seat in seats:
        seat.reward = seat.step_reward = seat.cost = 0.0
        seat.trip_ended = seat.timed_out = seat.arrive_dest = seat.out_of_road = seat.crash = False
        seat.crash_vehicle = seat.crash_object = seat.crash_building = seat.crash_sidewalk = False


@kernel
def report(seat: Seat, ego: Ego) -> None:
    """Tell the seat how its car has fared, and count the trip if it has ended."""
    _copy_info(seat, ego)
    seat.trip_ended = seat.seat_waiting = ego.terminated or ego.truncated
    seat.timed_out = ego.truncated
    seat.has_crashed |= ego.crash
    seat.has_left_road |= ego.out_of_road
    if seat.trip_ended:
        _count_trip(seat)


@kernel
def seat_new_car(seat: Seat, ego: Ego) -> None:
    """If the seat's last trip ended in this very step, its reward and info stay those of that trip."""
    if not seat.trip_ended:
        _copy_info(seat, ego)
        seat.reward = seat.step_reward = seat.cost = 0.0
    seat.seat_waiting = False


@kernel
def end_step(seats: Table[Seat], clock: Clock, max_steps: float) -> None:
    """End all seats together, once none has a car."""
    over = True
    for seat in seats:
        over &= seat.seat_waiting
    for seat in seats:
        seat.truncated = over and clock.steps >= max_steps
        seat.terminated = over and not seat.truncated


@inner
def _count_trip(seat: Seat) -> None:
    """Add the trip that has ended to the seat's means."""
    seat.trips += 1
    seat.success_rate = _mean_with(seat.success_rate, seat.arrive_dest, seat.trips)
    seat.crash_rate = _mean_with(seat.crash_rate, seat.has_crashed, seat.trips)
    seat.out_of_road_rate = _mean_with(seat.out_of_road_rate, seat.has_left_road, seat.trips)
    seat.timeout_rate = _mean_with(seat.timeout_rate, seat.timed_out, seat.trips)
    seat.cost_per_trip += (seat.total_cost - seat.cost_per_trip) / seat.trips
    seat.has_crashed = seat.has_left_road = False


@inner
def _mean_with(share: float, last: bool, count: int) -> float:
    """The share of `count` trips, from that of all but the last. It is exact."""
    return (round(share * (count - 1)) + last) / count


@inner
def _copy_info(seat: Outcome, ego: Outcome) -> None:
    """Copy all but the endings."""
    seat.speed_kmh, seat.distance_m = ego.speed_kmh, ego.distance_m
    seat.lane, seat.lateral_m, seat.lane_width_m = ego.lane, ego.lateral_m, ego.lane_width_m
    seat.arrive_dest, seat.out_of_road, seat.crash = ego.arrive_dest, ego.out_of_road, ego.crash
    seat.crash_vehicle, seat.crash_object = ego.crash_vehicle, ego.crash_object
    seat.crash_building, seat.crash_sidewalk = ego.crash_building, ego.crash_sidewalk
    seat.reward, seat.step_reward, seat.route_completion = ego.reward, ego.step_reward, ego.route_completion
    seat.cost, seat.total_cost = ego.cost, ego.total_cost
