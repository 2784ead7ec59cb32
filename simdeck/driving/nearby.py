"""Keeps a world's road users in order along a diagonal, so that those near one are found without a search.

Streets mostly follow the map's axes, so few road users are level with each other along a diagonal.
"""

import math
from typing import Protocol

from simdeck.driving.road_users import ABSENT, RoadUser
from simdeck.kernels import Table, inlined, inner


class Rank(Protocol):
    """One place in the order. At first, row n must have the road user n."""

    diagonal_m: float
    """Infinite for one that is absent."""
    position: complex
    user: int


@inlined
def diagonal_m(position: complex) -> float:
    """How far along the diagonal a position is."""
    return 0.8 * position.real + 0.6 * position.imag


@inner
def sort_ranks(ranks: Table[Rank], users: Table[RoadUser]) -> None:
    """An insertion sort, since the order hardly changes in a step."""
    for count in range(len(ranks)):
        number = ranks[count].user
        position = users[number].position
        own_m = math.inf if users[number].kind == ABSENT else diagonal_m(position)
        place = count
        while place and ranks[place - 1].diagonal_m > own_m:
            ranks[place] = ranks[place - 1]
            place -= 1
        rank = ranks[place]
        rank.diagonal_m, rank.position, rank.user = own_m, position, number


@inlined
def ranks_near(ranks: Table[Rank], start: int, position: complex, radius_m: float) -> range:
    """The places of all who may be within the radius, found by walking from the place `start`."""
    middle_m = diagonal_m(position)
    first, last = start, start
    while first and ranks[first - 1].diagonal_m > middle_m - radius_m:
        first -= 1
    while last < len(ranks) and ranks[last].diagonal_m < middle_m + radius_m:
        last += 1
    return range(first, last)
