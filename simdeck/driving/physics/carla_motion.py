"""One step of CARLA's cars and walkers. One that meets another slides along it or stops; it never pushes."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

from simdeck.driving.nearby import Rank, sort_ranks
from simdeck.driving.physics.carla_car import (
    HUB_INSET_M,
    WHEELBASE_PER_HALF_LENGTH,
    Car,
    Handling,
    accelerate,
    rolled,
)
from simdeck.driving.road_users import ABSENT, WALKER, RoadUser, squared
from simdeck.kernels import Table, inlined, inner, kernel, new_table

_STRIDE_M = 0.25  # Less than the narrowest body and obstacle together, so that none is jumped over.
_CLEARANCE_M = 1e-3


class Mover(Car, Protocol):
    """What moves the road user of the same row. A walker uses only the speed of a `Car`."""

    wanted_velocity: complex
    """A walker takes it at once."""
    start: complex
    """Where it was before this step."""
    radius_m: float
    """Of a circle around it."""
    travel_m: float
    """The most that any part of it moves in this step."""
    free_m: float
    """How far it can move before it could touch a fixture; 0 once it has been placed."""
    is_simulated: bool
    """Otherwise it is solid, and stays where it is put."""
    is_placed: bool
    """It has been put somewhere, perhaps into another."""
    is_near: bool
    """It could touch something in this step."""


class Contact(Protocol):
    """A moving road user has hit something."""

    lost_m_s: complex
    """The change of velocity that parts the two, for the one that moved."""
    user: int
    other: int
    """A road user, or -1 less the row of a fixture."""


class Solids(NamedTuple):
    """One world's road users, and the fixtures of its town."""

    users: Table[RoadUser]
    movers: Table[Mover]
    ranks: Table[Rank]
    fixtures: Table[RoadUser]


def mover_of(extent: Sequence[float], handling: Handling) -> Any:
    """A table of one row, for a new vehicle or walker of that half length and half width."""
    sizes = {"wheelbase_m": WHEELBASE_PER_HALF_LENGTH * extent[0], "track_m": 2 * (extent[1] - HUB_INSET_M)}
    state = {"neutral_s": handling.new_in_neutral_s, "is_simulated": True, "is_placed": True}
    return new_table(Mover, radius_m=math.hypot(*extent[:2]), **sizes, **state, **handling._asdict())


@kernel
def move(solids: Solids, contacts: Table[Contact], step_s: float) -> int:
    """Move all by their controls, and set their velocities. Returns how many `contacts` it has filled in.

    Two that touch give one contact. Those that could touch take short strides, all in the order of time.
    """
    users, movers = solids.users, solids.movers
    longest_m = widest_m = 0.0
    for number in range(len(users)):
        if users[number].kind != ABSENT:
            _prepare(users[number], movers[number], solids.fixtures, step_s)
            widest_m = max(widest_m, movers[number].radius_m + movers[number].travel_m)
    _mark_near(users, movers, solids.ranks, widest_m)
    strides = 0
    for number in range(len(users)):
        mover = movers[number]
        if _moves(users[number], mover) and mover.is_near:
            longest_m = max(longest_m, abs(mover.speed_m_s) * step_s)
            strides = max(math.ceil(longest_m / _STRIDE_M), 1)
        elif _moves(users[number], mover):
            _advance(users[number], mover, step_s)
    count = _stride_all(solids, contacts, strides, step_s) if strides else 0
    for number in range(len(users)):
        if movers[number].is_simulated and users[number].kind != ABSENT:
            _record_velocity(users[number], movers[number], step_s)
    return count


@inlined
def overlap(first: RoadUser, second: RoadUser, margin_m: float) -> tuple[complex, float]:
    """The direction of the shortest way for `first` out of `second`, and its length; 0 if they are apart."""
    if first.z >= second.z + second.height_m or second.z >= first.z + first.height_m:
        return 0j, 0.0
    turned = first.direction * second.direction.conjugate()
    along, across = abs(turned.real), abs(turned.imag)
    length, width = first.half_length_m, first.half_width_m
    its_length, its_width = second.half_length_m, second.half_width_m
    way_out, shortest_m = 0j, math.inf
    for axis, reach_m in (
        (second.direction, its_length + length * along + width * across),
        (second.direction * 1j, its_width + length * across + width * along),
        (first.direction, length + its_length * along + its_width * across),
        (first.direction * 1j, width + its_length * across + its_width * along),
    ):
        apart_m = _dot(first.position - second.position, axis)
        depth_m = reach_m + margin_m - abs(apart_m)
        if depth_m <= 0:
            return 0j, 0.0
        if depth_m < shortest_m:
            way_out, shortest_m = axis if apart_m >= 0 else -axis, depth_m
    return way_out, shortest_m


@kernel
def first_overlap(user: RoadUser, others: Table[RoadUser]) -> int:
    """The first of some road users that one is in, or -1."""
    for row in range(len(others)):
        if others[row].kind != ABSENT and overlap(user, others[row], 0.0)[1]:
            return row
    return -1


@inlined
def _dot(first: complex, second: complex) -> float:
    return first.real * second.real + first.imag * second.imag


@inlined
def _moves(user: RoadUser, mover: Mover) -> bool:
    return user.kind != ABSENT and mover.is_simulated and (mover.speed_m_s != 0 or mover.is_placed)


@inlined
def _prepare(user: RoadUser, mover: Mover, fixtures: Table[RoadUser], step_s: float) -> None:
    """Change its speed as its controls ask, and see whether it could reach a fixture."""
    mover.start, mover.travel_m, mover.is_near = user.position, 0.0, False
    if not mover.is_simulated:
        return
    if user.kind == WALKER:
        mover.speed_m_s = math.sqrt(squared(mover.wanted_velocity))
        if mover.speed_m_s:
            facing = mover.wanted_velocity * (1 / mover.speed_m_s)
            mover.travel_m = math.sqrt(squared(facing - user.direction)) * mover.radius_m
            user.direction = facing
    else:
        accelerate(mover, step_s)
    mover.travel_m += abs(mover.speed_m_s) * step_s * (1 + abs(mover.curvature) * mover.radius_m)
    mover.free_m -= mover.travel_m
    if mover.free_m <= 0 and _moves(user, mover):
        _look_for_fixtures(user, mover, fixtures)


@inner
def _look_for_fixtures(user: RoadUser, mover: Mover, fixtures: Table[RoadUser]) -> None:
    mover.free_m = math.inf
    for fixture in fixtures:
        apart = fixture.position - user.position
        size_m = fixture.half_length_m + fixture.half_width_m + mover.radius_m + mover.travel_m
        free_m = max(abs(apart.real), abs(apart.imag)) - size_m
        mover.free_m = min(mover.free_m, free_m)
        if free_m <= 0 and overlap(user, fixture, mover.travel_m)[1]:
            mover.is_near = True


@inner
def _mark_near(users: Table[RoadUser], movers: Table[Mover], ranks: Table[Rank], widest_m: float) -> None:
    sort_ranks(ranks, users)
    for place in range(len(ranks)):
        rank = ranks[place]
        for later in range(place + 1, len(ranks)):
            other = ranks[later]
            if not other.diagonal_m - rank.diagonal_m < 2 * widest_m:
                break
            if squared(other.position - rank.position) > 4 * widest_m * widest_m:
                continue
            first, second = movers[rank.user], movers[other.user]
            if overlap(users[rank.user], users[other.user], first.travel_m + second.travel_m)[1]:
                first.is_near = second.is_near = True
                if first.is_simulated != second.is_simulated:  # One may have been put into the other.
                    first.is_placed = second.is_placed = True


@inlined
def _advance(user: RoadUser, mover: Mover, step_s: float) -> None:
    step, user.direction = rolled(mover, user.direction, step_s)
    user.position += step


@inner
def _stride_all(solids: Solids, contacts: Table[Contact], strides: int, step_s: float) -> int:
    count = 0
    for _ in range(strides):
        for number in range(len(solids.users)):
            mover = solids.movers[number]
            if mover.is_near and _moves(solids.users[number], mover):
                other, lost_m_s = _stride(solids, number, step_s / strides)
                if other != number and count < len(contacts) and _is_new(contacts[:count], number, other):
                    contact = contacts[count]
                    contact.user, contact.other, contact.lost_m_s = number, other, lost_m_s
                    count += 1
    return count


@inner
def _stride(solids: Solids, number: int, step_s: float) -> tuple[int, complex]:
    """Returns what it has hit, which is itself if nothing, and the contact's `lost_m_s`."""
    user, mover = solids.users[number], solids.movers[number]
    position, direction = user.position, user.direction
    _advance(user, mover, step_s)
    other, normal, depth_m = _touched(solids, number)
    if not depth_m:
        return number, 0j
    user.position += normal * (depth_m + _CLEARANCE_M)
    mover.free_m = 0.0
    is_wedged = _touched(solids, number)[2] > 0
    if is_wedged:
        user.position, user.direction = position, direction
    facing = _dot(user.direction, normal)
    approach_m_s, retreat_m_s = -mover.speed_m_s * facing, 0.0
    if other >= 0 and solids.movers[other].is_simulated:
        retreat_m_s = -_dot(solids.users[other].velocity, normal)
    closing_m_s = max(approach_m_s - max(retreat_m_s, 0.0), 0.0)
    mover.speed_m_s = 0.0 if is_wedged else mover.speed_m_s + closing_m_s * facing
    return other, normal * max(approach_m_s - retreat_m_s, 0.0)


@inner
def _touched(solids: Solids, number: int) -> tuple[int, complex, float]:
    user, mover = solids.users[number], solids.movers[number]
    if mover.free_m <= 0:
        for row in range(len(solids.fixtures)):
            normal, depth_m = overlap(user, solids.fixtures[row], 0.0)
            if depth_m:
                return -1 - row, normal, depth_m
    for other in range(len(solids.users)):
        if solids.movers[other].is_near and other != number and solids.users[other].kind != ABSENT:
            normal, depth_m = overlap(user, solids.users[other], 0.0)
            if depth_m:
                return other, normal, depth_m
    return number, 0j, 0.0


@inner
def _is_new(contacts: Table[Contact], user: int, other: int) -> bool:
    for contact in contacts:
        if (contact.user, contact.other) == (user, other) or (contact.user, contact.other) == (other, user):
            return False
    return True


@inlined
def _record_velocity(user: RoadUser, mover: Mover, step_s: float) -> None:
    """Set a road user's velocity from how far it got in this step."""
    velocity = (user.position - mover.start) * (1 / step_s)
    # A crash, or being moved out of another, must not show as a burst of speed.
    if mover.is_near and squared(velocity) > mover.speed_m_s**2:
        velocity *= abs(mover.speed_m_s) / math.sqrt(squared(velocity))
    user.velocity, user.speed_m_s = velocity, _dot(velocity, user.direction)
    mover.is_placed = False
