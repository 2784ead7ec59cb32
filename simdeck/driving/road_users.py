"""The road users of a world as sensors, drivers and the task see them. Any engine can fill this table."""

from typing import Protocol

from simdeck.kernels import inlined

ABSENT, CAR, WALKER, CYCLIST, OBSTACLE = range(5)


class RoadUser(Protocol):
    """An upright box on the map. Points are complex numbers x + iy, with y to the left of x."""

    position: complex
    direction: complex
    """Of length 1."""
    velocity: complex
    z: float
    """The height of its underside."""
    speed_m_s: float
    """Along its direction."""
    half_length_m: float
    half_width_m: float
    height_m: float
    kind: int
    is_scripted: bool
    """Whether a hazard moves it."""


@inlined
def squared(vector: complex) -> float:
    """A vector's squared length, which is several times quicker to find than its length."""
    return vector.real * vector.real + vector.imag * vector.imag


@inlined
def same_level(z: float, road_z: float, distance_m: float) -> bool:
    """False on a bridge above that road, or under it. The road may slope over the distance."""
    return abs(z - road_z) < 3.0 + 0.15 * distance_m
