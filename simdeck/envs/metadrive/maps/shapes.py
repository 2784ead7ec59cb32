"""The centre lines of lanes while a map is laid out: straights and arcs, with points as complex numbers.

The order of the arithmetic is MetaDrive's. It counts a lane's 10 m slots for traffic by rounding down,
so a length that differed in its last bit could give other traffic.
"""

import math
from typing import NamedTuple

import numpy as np

LEFT, RIGHT = 1, -1
NUMBERS = ("x", "y", "heading", "curvature", "length_m", "start_phase", "end_phase")
"""What `numbers` gives of a shape, from its start. A straight's phases are 0."""


class Straight(NamedTuple):
    """A straight centre line."""

    start: complex
    end: complex
    length_m: float
    direction: complex

    def at(self, along_m: float, right_m: float = 0.0) -> complex:
        return self.start + along_m * self.direction + right_m * (self.direction * -1j)

    def shifted(self, right_m: float) -> "Straight":
        return Straight(self.at(0, right_m), self.at(self.length_m, right_m), self.length_m, self.direction)

    def opposite(self, right_m: float) -> "Straight":
        """The line that runs the other way, this far to the right."""
        return straight(self.at(self.length_m, right_m), self.at(0, right_m))

    def continued(self, length_m: float) -> "Straight":
        """The line that goes on from this one's end."""
        return straight(self.end, self.at(self.length_m + length_m))

    def lead_in(self, length_m: float) -> "Straight":
        """The line that ends where this one starts."""
        return straight(self.at(-length_m), self.at(0))

    def numbers(self) -> tuple[float, ...]:
        start, _, length_m, direction = self
        return start.real, start.imag, math.atan2(direction.imag, direction.real), 0.0, length_m, 0.0, 0.0


class Arc(NamedTuple):
    """A centre line on a circle. On the inside of a tight bend of many lanes, the radius is negative."""

    centre: complex
    radius_m: float
    start_phase: float
    angle: float
    turn: int
    """1 to the left, -1 to the right."""

    def at(self, along_m: float, right_m: float = 0.0) -> complex:
        phase = self.turn * along_m / self.radius_m + self.start_phase
        return self.centre + (self.radius_m + right_m * self.turn) * _unit(phase)

    def shifted(self, right_m: float) -> "Arc":
        return Arc(self.centre, self.radius_m + right_m * self.turn, self.start_phase, self.angle, self.turn)

    def opposite(self, right_m: float) -> "Arc":
        radius_m = self.radius_m + right_m * self.turn
        end_phase = self.start_phase + self.turn * self.angle
        return Arc(self.centre, radius_m, _wrapped(end_phase), self.angle, -self.turn)

    def numbers(self) -> tuple[float, ...]:
        centre, radius_m, phase, angle, turn = self
        start, end_phase = centre + radius_m * _unit(phase), phase + turn * angle
        length_m = abs(radius_m * (end_phase - phase))
        return start.real, start.imag, phase + turn * math.pi / 2, turn / radius_m, length_m, phase, end_phase


Shape = Straight | Arc


def straight(start: complex, end: complex) -> Straight:
    length_m = _length(end - start)
    return Straight(start, end, length_m, (end - start) / length_m)


def bend(after: Straight, turn: int, radius_m: float, degrees: float, then_m: float) -> tuple[Arc, Straight]:
    """The arc that turns off the end of `after`, and the straight of `then_m` that follows it."""
    centre, angle = after.at(after.length_m, -turn * radius_m), math.radians(degrees)
    # numpy's arctangent, as in MetaDrive: on some processors its last bit differs from Python's.
    phase = float(np.arctan2(-after.direction.real, after.direction.imag)) + (math.pi if turn == RIGHT else 0)
    arc = Arc(centre, radius_m, _wrapped(phase), angle, turn)
    end = arc.at(radius_m * angle)
    direction = (end - centre) / _length(end - centre) * (1j * turn)
    return arc, straight(end, direction * then_m + end)


def _unit(phase: float) -> complex:
    return complex(math.cos(phase), math.sin(phase))


def _length(vector: complex) -> float:
    return math.sqrt(vector.real**2 + vector.imag**2)


def _wrapped(phase: float) -> float:
    phase %= math.tau
    return phase - math.tau if phase > math.pi else phase
