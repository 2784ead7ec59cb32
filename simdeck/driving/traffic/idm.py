"""The intelligent driver model of Treiber, Hennecke and Helbing, by which every simulated driver follows."""

import math
from typing import NamedTuple

from simdeck.kernels import inlined


class Idm(NamedTuple):
    """The model's parameters."""

    acceleration: float
    braking: float
    headway_s: float
    jam_gap_m: float
    least_headway_s: float = 0.0
    """What a leader that pulls away can shrink the headway to."""


METADRIVE_IDM = Idm(1.0, 5.0, 1.5, 10.0, -math.inf)
"""MetaDrive's and DI-drive's. They give it speeds in km/h and gaps between centres, and get a throttle."""


@inlined
def free_acceleration(idm: Idm, speed: float, wanted_speed: float) -> float:
    """The acceleration on an empty road, with MetaDrive's steep exponent."""
    return idm.acceleration * (1 - (speed / wanted_speed) ** 10)


@inlined
def braking_behind(idm: Idm, speed: float, closing_speed: float, gap_m: float) -> float:
    """What a leader takes off that acceleration."""
    closing_s = closing_speed / (2 * math.sqrt(idm.acceleration * idm.braking))
    wanted_m = idm.jam_gap_m + speed * max(idm.headway_s + closing_s, idm.least_headway_s)
    return idm.acceleration * (wanted_m / max(gap_m, 0.01)) ** 2
