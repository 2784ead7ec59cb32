"""MetaDrive's straight maps, laid out without it."""

import math
from itertools import accumulate, pairwise

from simdeck.envs.metadrive.maps.network import (
    BACKWARD,
    FORWARD,
    Block,
    Lane,
    Line,
    Network,
    Road,
    build_network,
)
from simdeck.envs.metadrive.seeding import MapSpec, straight_lengths_m

_ENTRANCE_M = 10.0  # MetaDrive's first block is two roads, of which this is the first.


def straight_highway(spec: MapSpec) -> Network:
    assert isinstance(spec.blocks, str)
    lengths_m = straight_lengths_m(spec.seed, len(spec.blocks))
    joints_m = [0.0, _ENTRANCE_M, *accumulate(lengths_m, initial=spec.first_length_m)]
    roads = []
    for number, (near_m, far_m) in enumerate(pairwise(joints_m)):
        roads.append(Road(f"{number}", f"{number + 1}", _lanes(spec, near_m, far_m), FORWARD))
        roads.append(Road(f"-{number + 1}", f"-{number}", _lanes(spec, far_m, near_m), BACKWARD))

    def lanes_of(road: int) -> range:
        return range(road * spec.lane_num, (road + 1) * spec.lane_num)

    blocks = [
        Block(lanes_of(road), lanes_of(road + 1), approach_road=road - 2, distance_m=joints_m[road // 2])
        for road in range(4, len(roads), 2)
    ]
    goals = roads[-2].end, roads[3].end  # Oncoming cars leave before the entrance, as in MetaDrive.
    return build_network(roads, goals, blocks, entrance_lanes=lanes_of(2))


def _lanes(spec: MapSpec, from_x: float, to_x: float) -> list[Lane]:
    count, width_m = spec.lane_num, spec.lane_width_m
    forward = to_x > from_x
    return [
        Lane(
            x=from_x,
            y=(count - 1 - place if forward else count + place) * width_m,
            heading=0.0 if forward else math.pi,
            curvature=0.0,
            length_m=abs(to_x - from_x),
            width_m=width_m,
            left_line=Line.BROKEN if place else Line.YELLOW,
            right_line=Line.SOLID if place == count - 1 else Line.BROKEN,
        )
        for place in range(count)
    ]
