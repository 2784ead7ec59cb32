"""MetaDrive's accident scenes: road works with cones, a barrier, or a broken-down car behind a sign."""

from collections.abc import Iterator, Sequence
from typing import Any

from simdeck.driving.roads.lanes import Lane, points_on
from simdeck.envs.metadrive.maps.network import Block, Obstacle, ObstacleKind
from simdeck.envs.metadrive.seeding import Draws
from simdeck.kernels import Table

_LEAST_PROBABILITY, _SINGLE_OBJECT_SHARE = 0.01, 0.67
_WORKS_BEFORE_END_M, _CONE_SPACING_M, _CONES_ALONGSIDE = 15.0, 2.0, 6
_SIGN_BEFORE_CAR_M = 10.0


def accident_scenes(
    lanes: Table[Lane], roads: Any, blocks: Sequence[Block], probability: float, seed: int
) -> Iterator[Obstacle]:
    if probability < _LEAST_PROBABILITY:
        return
    draws = Draws(seed)
    for block in blocks:
        if block.letter not in "SCrR" or draws.share() > probability:
            continue
        road_works = draws.share() > _SINGLE_OBJECT_SHARE
        # On the first or the second road of the block; road works are never in a bend.
        second = (road_works and block.letter == "C") or draws.below(2) == 1
        road = roads[block.spawn_roads[second and block.letter != "S"]]
        on_left = draws.share() > 0.5 or (second and block.letter in "rR")
        first_lane, last_place = int(road["first_lane"]), int(road["lane_count"]) - 1
        if road_works:
            yield from _cones(lanes, first_lane + (0 if on_left else last_place), on_left)
            continue
        lane = first_lane + (draws.below(last_place) if on_left and last_place else last_place)
        along_m = (draws.share() + 1) * lanes["length_m"][lane] / 2
        if draws.share() > 0.5:
            yield _obstacle("car", lanes, lane, along_m)
            yield _obstacle("warning", lanes, lane, along_m - _SIGN_BEFORE_CAR_M)
        else:
            yield _obstacle("barrier", lanes, lane, along_m)


def _cones(lanes: Table[Lane], lane: int, on_left: bool) -> Iterator[Obstacle]:
    """A row that closes the lane from the road's edge, a metre at a time, and opens it again."""
    width_m, middle_m = float(lanes["width_m"][lane]), lanes["length_m"][lane] - _WORKS_BEFORE_END_M
    widest = int(width_m)
    insets_m = [*range(widest), *[widest] * _CONES_ALONGSIDE, *reversed(range(widest))]
    for number, inset_m in enumerate(insets_m, start=-len(insets_m) // 2):
        right_m = (inset_m - width_m / 2) * (1 if on_left else -1)
        yield _obstacle("cone", lanes, lane, middle_m + number * _CONE_SPACING_M, right_m)


def _obstacle(
    kind: ObstacleKind, lanes: Table[Lane], lane: int, along_m: float, right_m: float = 0.0
) -> Obstacle:
    return Obstacle(kind, lane, *points_on(lanes[lane], along_m, right_m).tolist())
