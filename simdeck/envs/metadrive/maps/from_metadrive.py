"""MetaDrive's procedural maps and accident scenes, read into a `Network`."""

import cmath
from collections.abc import Iterator
from contextlib import contextmanager
from types import SimpleNamespace
from typing import Any, Literal
from unittest.mock import patch

from metadrive.component.algorithm.BIG import BIG
from metadrive.component.lane.circular_lane import CircularLane
from metadrive.component.lane.extension_lane import ExtendingLane, ExtensionDirection
from metadrive.component.map.pg_map import PGMap
from metadrive.component.navigation_module.node_network_navigation import NodeNetworkNavigation
from metadrive.component.pgblock.first_block import FirstPGBlock
from metadrive.component.pgblock.pg_block import PGBlock
from metadrive.component.pgblock.ramp import InRampOnStraight, OutRampOnStraight
from metadrive.component.road_network import Road as NamedRoad
from metadrive.component.static_object.traffic_object import TrafficBarrier, TrafficCone, TrafficWarning
from metadrive.constants import PGLineColor, PGLineType
from metadrive.manager.object_manager import TrafficObjectManager

from simdeck.envs.metadrive.maps.network import (
    BACKWARD,
    FORWARD,
    Block,
    Lane,
    Line,
    Network,
    Obstacle,
    Road,
    build_network,
)
from simdeck.envs.metadrive.seeding import MapSpec
from simdeck.errors import ConfigError

OBSTACLE_CLASSES: dict[Literal["cone", "warning", "barrier"], Any] = {
    "cone": TrafficCone,
    "warning": TrafficWarning,
    "barrier": TrafficBarrier,
}
_TWO_WAY_BLOCKS = "SCrR"
_SPARE_ATTEMPTS, _ATTEMPTS_PER_BLOCK = 200, 10


def generate_network(engine: Any, spec: MapSpec) -> Network:
    """Lanes are tracked in arrays, so the map's thousands of bodies for lanes and lines are never made."""
    engine.global_random_seed = spec.seed
    config = {
        "type": "block_num" if isinstance(spec.blocks, int) else "block_sequence",
        "config": spec.blocks,
        "lane_num": spec.lane_num,
        "lane_width": spec.lane_width_m,
        "exit_length": spec.first_length_m,
    }
    with (
        patch.object(PGBlock, "_create_in_world", _number_lanes),
        patch.object(InRampOnStraight, "_get_merge_part", _closing_taper),
        patch.object(OutRampOnStraight, "_get_merge_part", _opening_taper),
        bounded_search(spec.blocks, spec.seed),
    ):
        pg_map = PGMap(map_config=config)
    try:
        engine.map_manager.current_map = pg_map
        return read_network(pg_map, spec.seed, _accident_scenes(spec))
    finally:
        engine.map_manager.current_map = None
        pg_map.destroy()


@contextmanager
def bounded_search(blocks: int | str, seed: int) -> Iterator[None]:
    """MetaDrive would try for ever to lay blocks that cannot fit."""
    attempts = iter(
        range(_SPARE_ATTEMPTS + _ATTEMPTS_PER_BLOCK * (blocks if isinstance(blocks, int) else len(blocks)))
    )
    construct = BIG.construct

    def counted(search: Any, block: Any) -> Any:
        if next(attempts, None) is None:
            for laid in search.blocks:
                laid.destroy()
            raise ConfigError(
                f"MetaDrive cannot lay out map {blocks} with map_seed {seed}: its roads keep crossing; "
                "use fewer or narrower lanes, or other blocks"
            )
        return construct(search, block)

    with patch.object(BIG, "construct", counted):
        yield


def read_network(pg_map: Any, seed: int, scenes: Any = ()) -> Network:
    graph = pg_map.road_network.graph
    named_roads = [(start, end) for start in graph for end in graph[start] if graph[start][end]]
    roads: list[Road] = []
    road_numbers: dict[tuple[str, str], int] = {}
    lane_numbers: dict[int, int] = {}
    for start, end in named_roads:
        road, lanes = NamedRoad(start, end), graph[start][end]
        road_numbers[start, end] = len(roads)
        for lane in lanes:
            lane_numbers[id(lane)] = len(lane_numbers)
        if road.is_valid_road():
            destination = BACKWARD if road.is_negative_road() else FORWARD
            roads.append(Road(start, end, [_read_lane(lane) for lane in lanes], destination))
        else:  # Decoration: unrelated lanes that lead nowhere, and only carry paint.
            roads += [Road(start, end, [_read_lane(lane)], FORWARD) for lane in lanes]

    def numbers(groups: Any) -> list[int]:
        return list(dict.fromkeys(lane_numbers[id(lane)] for lanes in groups for lane in lanes))

    blocks = []
    for block in pg_map.blocks[1:]:
        approach = block.pre_block_socket.positive_road
        oncoming = block.block_network.get_negative_lanes() if block.ID in _TWO_WAY_BLOCKS else []
        x_min, x_max, y_min, y_max = block.block_network.get_bounding_box()
        blocks.append(
            Block(
                lanes=numbers(block.get_intermediate_spawn_lanes()),
                oncoming_lanes=numbers(oncoming),
                approach_road=road_numbers[approach.start_node, approach.end_node],
                distance_m=abs(complex(max(x_min, -x_max, 0), max(y_min, -y_max, 0))),
            )
        )
    start = (FirstPGBlock.NODE_1, FirstPGBlock.NODE_2, 0)
    goal = NodeNetworkNavigation.auto_assign_task(pg_map, start, random_seed=seed)
    entrances = numbers(road.get_lanes(pg_map.road_network) for road in _entrances(pg_map))
    obstacles = [Obstacle(kind, lane_numbers[id(lane)], *pose) for kind, lane, pose in scenes]
    goals = goal, pg_map.blocks[0].get_socket(0).negative_road.end_node
    return build_network(roads, goals, blocks, entrances, obstacles)


def _number_lanes(block: Any) -> None:
    for start, ends in block.block_network.graph.items():
        for end, lanes in ends.items():
            for place, lane in enumerate(lanes):
                lane.index = (start, end, place)


def _closing_taper(block: Any, lane: Any, length_m: float) -> Any:
    return _taper(ExtensionDirection.SHRINK, lane.end, lane, length_m)


def _opening_taper(block: Any, lane: Any, length_m: float) -> Any:
    return _taper(ExtensionDirection.EXTEND, lane.position(0, lane.width), lane, length_m)


def _taper(direction: Any, start: Any, lane: Any, length_m: float) -> Any:
    """MetaDrive 0.4.3 lays a ramp's taper eastwards, so after a turn its solid lines cross the road."""
    lines = [PGLineType.NONE, PGLineType.CONTINUOUS]
    return ExtendingLane(direction, start, start + length_m * lane.direction, lane.width, lines)


def _read_taper(taper: Any) -> Lane:
    """As a slanted lane, whose right edge is the taper's."""
    half_m = taper.width / 2
    opening_m = half_m if taper.extension_direction == ExtensionDirection.EXTEND else -half_m
    near, far = complex(*taper.position(0, -opening_m)), complex(*taper.position(taper.length, opening_m))
    length_m, heading = cmath.polar(far - near)
    start = near + 1j * cmath.rect(half_m, heading)
    return Lane(start.real, start.imag, heading, 0.0, length_m, taper.width, Line.ABSENT, Line.SOLID)


def _read_lane(lane: Any) -> Lane:
    if isinstance(lane, ExtendingLane):
        return _read_taper(lane)
    curvature = lane.direction / lane.radius if isinstance(lane, CircularLane) else 0.0
    left, right = map(_read_line, lane.line_types, lane.line_colors)
    x, y = lane.position(0, 0)
    return Lane(x, y, lane.heading_theta_at(0), curvature, lane.length, lane.width, left, right)


def _read_line(line_type: str, colour: Any) -> Line:
    if line_type == PGLineType.NONE:
        return Line.ABSENT
    if line_type == PGLineType.BROKEN:
        return Line.BROKEN
    return Line.YELLOW if colour == PGLineColor.YELLOW else Line.SOLID


def _entrances(pg_map: Any) -> list[Any]:
    """A road that two blocks both name is their joint, and no entrance."""
    named = [road for block in pg_map.blocks for road in block.get_respawn_roads()]
    return [road for road in named if named.count(road) == 1]


def _accident_scenes(spec: MapSpec) -> list[tuple[str, Any, tuple[float, float, float]]]:
    """Let MetaDrive's manager stage the accidents, and note what it would have spawned."""
    scenes = []
    kinds = {object_class: kind for kind, object_class in OBSTACLE_CLASSES.items()}
    manager = TrafficObjectManager()

    def note(object_class: Any, **where: Any) -> Any:
        if object_class in kinds:
            kind, lane, (x, y) = str(kinds[object_class]), where["lane"], where["position"]
            along_m = lane.local_coordinates((x, y))[0]
        else:
            spawn = where["vehicle_config"]
            kind, along_m = "car", spawn["spawn_longitude"]
            lane = manager.engine.current_map.road_network.get_lane(spawn["spawn_lane_index"])
            x, y = lane.position(along_m, 0)
        scenes.append((kind, lane, (float(x), float(y), float(lane.heading_theta_at(along_m)))))
        return SimpleNamespace(set_break_down=lambda: None)

    manager.seed(spec.seed)
    manager.accident_prob, manager.spawn_object = spec.accident_prob, note
    manager.reset()
    return scenes
