"""One block of a map while it is laid out."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from simdeck.driving.roads.lanes import Line
from simdeck.envs.metadrive.maps import crossings
from simdeck.envs.metadrive.maps.shapes import Shape, Straight
from simdeck.kernels import Array

_SIDEWALK_REACH_M = 2.6  # From a road's right edge to the far side of its sidewalk.


@dataclass(eq=False, slots=True)
class LaidRoad:
    """Parallel lanes between two named nodes. The nodes of the oncoming side have a minus sign."""

    start: str
    end: str
    lanes: list[Any]
    """Shapes, leftmost first."""
    lines: list[Line]
    """From left to right: one more than there are lanes."""

    @property
    def is_oncoming(self) -> bool:
        return self.end.startswith("-")


class Layout:
    """The roads of one attempt at a block, which starts where the road `approach` ends."""

    def __init__(self, name: str, approach: LaidRoad, lane_count: int, width_m: float) -> None:
        self.name, self.approach, self.lane_count, self.width_m = name, approach, lane_count, width_m
        self.roads: list[LaidRoad] = []
        self.tapers: list[tuple[Straight, int]] = []
        self.exits: list[LaidRoad] = []
        """The roads on which another block may follow."""
        self.entrances: list[LaidRoad] = []
        """The roads on which traffic enters the map."""
        self.spawn_roads: list[LaidRoad] = []
        """The roads besides the entrances that start with traffic."""
        self._probes: list[Shape] = []
        self._probe_offsets_m: list[float] = []

    def node(self, part: int, number: int) -> str:
        return f"{self.name}{part}_{number}_"

    def lines(
        self, left: Line = Line.YELLOW, inner: Line = Line.BROKEN, right: Line = Line.KERB
    ) -> list[Line]:
        return [left, *[inner] * (self.lane_count - 1), right]

    def side_by_side(self, lane: Shape, step_m: float) -> list[Shape]:
        """A road's worth of lanes from this one on, each `step_m` to the right of the last."""
        lanes = [lane]
        for _ in range(self.lane_count - 1):
            lanes.append(lanes[-1].shifted(step_m))
        return lanes

    def add(self, start: str, end: str, lanes: list[Any], lines: list[Line]) -> LaidRoad:
        """Add a road that is not tested for crossings."""
        self.roads.append(road := LaidRoad(start, end, lanes, lines))
        return road

    def one_way(
        self, start: str, end: str, rightmost: Shape, lines: list[Line] | None = None, probed: bool = True
    ) -> LaidRoad:
        if probed:
            self.probe(rightmost, self.width_m / 2 + _SIDEWALK_REACH_M)
        return self.add(start, end, self.side_by_side(rightmost, -self.width_m)[::-1], lines or self.lines())

    def two_way(
        self, start: str, end: str, rightmost: Shape, right_line: Line = Line.KERB
    ) -> tuple[LaidRoad, LaidRoad]:
        """Add a road, and the oncoming one on its left."""
        road = self.one_way(start, end, rightmost, self.lines(right=right_line))
        oncoming = rightmost.opposite(-(2 * self.lane_count - 1) * self.width_m)
        return road, self.one_way(f"-{end}", f"-{start}", oncoming)

    def probe(self, lane: Shape, right_m: float) -> None:
        """Require that a line this far to the right of the lane keeps off the earlier blocks."""
        self._probes.append(lane)
        self._probe_offsets_m.append(right_m)

    def crosses(self, earlier: Iterable["Layout"]) -> bool:
        probes = crossings.outlines([[lane] for lane in self._probes], self.width_m)
        probes["probe_right_m"] = self._probe_offsets_m
        return any(crossings.run_over(probes, block.outlines) for block in earlier)

    def distance_m(self) -> float:
        """From the map's origin to the box around this block."""
        return crossings.distance_from_origin_m(self.outlines)

    @cached_property
    def ordered_roads(self) -> list[LaidRoad]:
        """Grouped by the node that they leave: MetaDrive's order, on which a seed's traffic depends."""
        leaving: dict[str, list[LaidRoad]] = {}
        for road in self.roads:
            leaving.setdefault(road.start, []).append(road)
        return [road for group in leaving.values() for road in group]

    @cached_property
    def outlines(self) -> Array:
        """A row for each lane of `ordered_roads`, and then for each taper."""
        roads = [*(road.lanes for road in self.ordered_roads), *([taper] for taper, _ in self.tapers)]
        table = crossings.outlines(roads, self.width_m)
        table["is_taper"][len(table) - len(self.tapers) :] = True
        return table
