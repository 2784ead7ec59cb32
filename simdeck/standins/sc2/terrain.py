"""The arena's ground. Positions are complex numbers: x to the right, y upwards."""

import cmath

MAP_NAME = "Arena"
WIDTH, HEIGHT = 64, 48
CENTRE = complex(WIDTH, HEIGHT) / 2
BASES = (10.5 + 9.5j, 53.5 + 38.5j)
ROCKS = ((22 + 31j, 4.0), (42 + 17j, 4.0), (9 + 38j, 2.5), (55 + 10j, 2.5))
"""Centres and radii. They are round, so that a unit slides past one with no path finding."""
_SWERVE = cmath.exp(0.002j)  # Or a unit that heads straight for the centre would stand there for ever.


def push_out(position: complex, radius: float, centre: complex, obstacle_radius: float) -> complex:
    offset = position - centre
    distance, least = abs(offset), radius + obstacle_radius
    if distance >= least:
        return position
    return centre + (offset / distance if distance else 1) * least * _SWERVE


def standable(position: complex, radius: float) -> complex:
    """The nearest place where a unit fits."""
    for centre, rock_radius in ROCKS:
        position = push_out(position, radius, centre, rock_radius)
    x, y = position.real, position.imag
    if radius <= x <= WIDTH - radius and radius <= y <= HEIGHT - radius:
        return position
    return complex(min(max(x, radius), WIDTH - radius), min(max(y, radius), HEIGHT - radius))
