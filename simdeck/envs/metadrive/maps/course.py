"""The ego's route through a procedural map, as hazards are laid along it."""

from collections.abc import Sequence

import numpy as np

from simdeck.driving.hazards.options import HazardOptions
from simdeck.driving.hazards.plan import Course
from simdeck.driving.hazards.stage import Stage, new_stage
from simdeck.driving.roads.lanes import middle_points
from simdeck.driving.roads.polyline import polyline
from simdeck.envs.metadrive.maps.network import Network


def course_of(network: Network) -> Course:
    """It follows the leftmost lanes, with a point about every metre."""
    roads = network.roads[network.route]
    leftmost = network.lanes[roads["first_lane"]]
    (xy, road), width_m = middle_points(leftmost), leftmost["width_m"][0]
    route = polyline(xy, left_m=width_m / 2, right_m=(roads["lane_count"][road] - 0.5) * width_m)
    blocks, firsts = np.unique(roads["block"], return_index=True)
    entries = [
        first
        for block, first in zip(blocks, firsts, strict=True)
        if block and network.blocks[block - 1].letter == "X"
    ]
    return Course(route, width_m, roads["route_start_m"][entries].tolist())


def stage_on(
    network: Network, wanted: str | Sequence[HazardOptions], start_m: float, seed: int
) -> Stage | None:
    """The hazards of an episode on this map."""
    return new_stage(wanted, course_of(network), start_m, seed) if wanted else None
