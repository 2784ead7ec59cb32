"""The picture that `render()` returns on either engine."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from simdeck.envs.metadrive.maps.markings import lane_markings
from simdeck.envs.metadrive.maps.network import Network, Table
from simdeck.envs.metadrive.render import Image, TopDownView
from simdeck.envs.metadrive.traffic.tracking import AWAKE, CAR, PARKED

_SMALLEST_M = 0.6  # Cones and barriers are drawn larger than they are, to be seen.


class Outline(NamedTuple):
    """A car or an obstacle, seen from above."""

    x: float
    y: float
    heading: float
    length_m: float
    width_m: float
    is_obstacle: bool
    is_agent: bool
    speed_m_s: float
    """Forwards."""


class Painter:
    """Draws scenes on one map from above."""

    def __init__(self, network: Network) -> None:
        self._view = TopDownView(network, lane_markings(network))

    def picture(self, outlines: Sequence[Outline]) -> Image:
        """With the ego, which comes first, in the middle and heading up."""
        self._view.remember(_as_cars(outlines))
        return self._view.picture()

    def overview(self, outlines: Sequence[Outline]) -> Image:
        """The whole map, with north up."""
        return self._view.overview(
            _as_cars(outlines), np.array([each.is_agent for each in outlines], np.bool_)
        )


def _as_cars(outlines: Sequence[Outline]) -> Table:
    cars, columns = np.zeros(len(outlines), CAR), np.reshape(outlines, (-1, len(Outline._fields))).T
    cars["x"], cars["y"], cars["heading"], length_m, width_m, is_obstacle, *_ = columns
    cars["length_m"], cars["width_m"] = np.maximum([length_m, width_m], _SMALLEST_M)
    cars["wake_road"] = np.where(is_obstacle, PARKED, AWAKE)
    return cars
