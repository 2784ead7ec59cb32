"""MetaDrive's procedural maps and accident scenes, read into a `Network`."""

from dataclasses import replace
from types import MethodType, SimpleNamespace
from typing import Any, Literal

import numpy as np
from metadrive.component.algorithm.BIG import BIG, NextStep
from metadrive.component.lane.circular_lane import CircularLane
from metadrive.component.lane.extension_lane import ExtendingLane, ExtensionDirection
from metadrive.component.map.pg_map import PGMap
from metadrive.component.navigation_module.node_network_navigation import NodeNetworkNavigation
from metadrive.component.pgblock.first_block import FirstPGBlock
from metadrive.component.pgblock.ramp import InRampOnStraight, OutRampOnStraight
from metadrive.component.static_object.traffic_object import TrafficBarrier, TrafficCone, TrafficWarning
from metadrive.constants import Decoration, PGLineColor, PGLineType
from metadrive.manager.object_manager import TrafficObjectManager

from simdeck.driving.roads.lanes import CLOSES, OPENS, Line
from simdeck.envs.metadrive.maps.budget import SearchBudget
from simdeck.envs.metadrive.maps.generate import TWO_WAY_BLOCKS
from simdeck.envs.metadrive.maps.network import Block, NamedRoad, Network, Obstacle, Taper, build_network
from simdeck.envs.metadrive.seeding import MapSpec
from simdeck.errors import ConfigError

OBSTACLE_CLASSES: dict[Literal["cone", "warning", "barrier"], Any] = {
    "cone": TrafficCone,
    "warning": TrafficWarning,
    "barrier": TrafficBarrier,
}
_TAPERS = {ExtensionDirection.EXTEND: OPENS, ExtensionDirection.SHRINK: CLOSES}
_LINES = {PGLineType.NONE: Line.ABSENT, PGLineType.BROKEN: Line.BROKEN, PGLineType.SIDE: Line.KERB}


class ProceduralMap(PGMap):  # type: ignore[misc]
    """MetaDrive's procedural map, found within a `SearchBudget`.

    Args:
        mend_ramps: As in `MapSpec`.
        with_bodies: Whether lanes and lines get their thousands of bodies.
    """

    def __init__(self, mend_ramps: bool, with_bodies: bool = True, **keywords: Any) -> None:
        self.mend_ramps, self.with_bodies = mend_ramps, with_bodies
        super().__init__(**keywords)

    def _big_generate(self, parent_node_path: Any, physics_world: Any) -> None:
        search = _Search(self, parent_node_path, physics_world)
        try:
            search.generate(self.config["type"], self.config["config"])
        except ConfigError:
            for block in search.blocks:
                block.destroy()
            raise
        self.blocks = search.blocks
        search.destroy()


class _Search(BIG):  # type: ignore[misc]
    """MetaDrive's search for blocks that fit."""

    def __init__(self, pg_map: ProceduralMap, parent_node_path: Any, physics_world: Any) -> None:
        config, engine = pg_map.config, pg_map.engine
        self._map, self._budget = pg_map, SearchBudget(config["config"], engine.global_random_seed)
        super().__init__(
            config["lane_num"],
            config["lane_width"],
            pg_map.road_network,
            parent_node_path,
            physics_world,
            exit_length=config["exit_length"],
            random_seed=engine.global_random_seed,
            block_dist_config=engine.global_config["block_dist_config"],
        )

    def sample_block(self) -> Any:
        # Methods of the one block, since MetaDrive stages no accidents on a subclass.
        block = super().sample_block()
        if not self._map.with_bodies:
            block._create_in_world = MethodType(_number_lanes, block)
        if self._map.mend_ramps and type(block) in _MENDED_TAPERS:
            block._get_merge_part = _MENDED_TAPERS[type(block)]
        return block

    def construct(self, block: Any) -> Any:
        self._budget.count_attempt()
        return super().construct(block)

    def _forward(self) -> None:
        undo = self._budget.blocks_to_undo(len(self.blocks) - 1)
        if not undo:
            super()._forward()
            return
        for _ in range(undo - 1):
            self.destruct(self.blocks[-1])
            self.blocks.pop().destroy()
        self.next_step = NextStep.destruct_current


def generate_network(engine: Any, spec: MapSpec) -> Network:
    """The map that MetaDrive itself generates."""
    engine.global_random_seed = spec.seed
    config = {
        "type": "block_num" if isinstance(spec.blocks, int) else "block_sequence",
        "config": spec.blocks,
        "lane_num": spec.lane_num,
        "lane_width": spec.lane_width_m,
        "exit_length": spec.first_length_m,
    }
    pg_map = ProceduralMap(spec.mend_ramps, with_bodies=False, map_config=config)
    try:
        engine.map_manager.current_map = pg_map
        return read_network(pg_map, spec.seed, _accident_scenes(spec))
    finally:
        engine.map_manager.current_map = None
        pg_map.destroy()


def read_network(pg_map: Any, seed: int, scenes: Any = ()) -> Network:
    """The tables of one of MetaDrive's maps."""
    roads: list[NamedRoad] = []
    tapers: list[Taper] = []
    all_lanes, taper_lanes = [], []
    road_numbers: dict[tuple[str, str], int] = {}
    for number, block in enumerate(pg_map.blocks):
        for start, ends in block.block_network.graph.items():
            for end, lanes in ends.items():
                if start == Decoration.start:
                    tapers += [Taper(_TAPERS[lane.extension_direction], number) for lane in lanes]
                    taper_lanes += lanes
                else:
                    road_numbers[start, end] = len(roads)
                    roads.append(NamedRoad(start, end, _read_lines(lanes), number))
                    all_lanes += lanes
    centre_lines = np.array([read_centre_line(lane) for lane in all_lanes + taper_lanes])
    start = (FirstPGBlock.NODE_1, FirstPGBlock.NODE_2, 0)
    goal = NodeNetworkNavigation.auto_assign_task(pg_map, start, random_seed=seed)
    blocks = [_read_block(block, road_numbers) for block in pg_map.blocks[1:]]
    entrances = [
        road_numbers[road.to_json()] for block in pg_map.blocks for road in block.get_respawn_roads()
    ]
    network = build_network(roads, tapers, centre_lines, all_lanes[0].width, goal, blocks, entrances)
    obstacles = tuple(Obstacle(kind, all_lanes.index(lane), *pose) for kind, lane, pose in scenes)
    return replace(network, obstacles=obstacles)


def _read_block(block: Any, numbers: dict[tuple[str, str], int]) -> Block:
    oncoming = block.block_network.get_negative_lanes() if block.ID in TWO_WAY_BLOCKS else []
    x_min, x_max, y_min, y_max = block.block_network.get_bounding_box()
    return Block(
        letter=block.ID,
        spawn_roads=tuple(numbers[lanes[0].index[:2]] for lanes in block.get_intermediate_spawn_lanes()),
        oncoming_roads=tuple(numbers[lanes[0].index[:2]] for lanes in oncoming),
        approach_road=numbers[block.pre_block_socket.positive_road.to_json()],
        exit_roads=tuple(numbers[socket.positive_road.to_json()] for socket in block.get_socket_list()),
        distance_m=abs(complex(max(x_min, -x_max, 0), max(y_min, -y_max, 0))),
    )


def _number_lanes(block: Any) -> None:
    for start, ends in block.block_network.graph.items():
        for end, lanes in ends.items():
            for place, lane in enumerate(lanes):
                lane.index = (start, end, place)


def _closing_taper(lane: Any, length_m: float) -> Any:
    return _taper(ExtensionDirection.SHRINK, lane.end, lane, length_m)


def _opening_taper(lane: Any, length_m: float) -> Any:
    return _taper(ExtensionDirection.EXTEND, lane.position(0, lane.width), lane, length_m)


_MENDED_TAPERS = {InRampOnStraight: _closing_taper, OutRampOnStraight: _opening_taper}


def _taper(direction: Any, start: Any, lane: Any, length_m: float) -> Any:
    lines = [PGLineType.NONE, PGLineType.CONTINUOUS]
    return ExtendingLane(direction, start, start + length_m * lane.direction, lane.width, lines)


def read_centre_line(lane: Any) -> tuple[float, ...]:
    """The `CENTRE_LINE` of one of MetaDrive's lanes."""
    curvature = lane.direction / lane.radius if isinstance(lane, CircularLane) else 0.0
    return *lane.position(0, 0), lane.heading_theta_at(0), curvature, lane.length


def _read_lines(lanes: Any) -> list[Line]:
    """MetaDrive paints each lane's left line, and only the last lane's right one."""
    return [*(read_line(lane, side=0) for lane in lanes), read_line(lanes[-1], side=1)]


def read_line(lane: Any, side: int) -> Line:
    """What is painted on the left (0) or the right (1) of one of MetaDrive's lanes."""
    solid = Line.YELLOW if lane.line_colors[side] == PGLineColor.YELLOW else Line.SOLID
    return _LINES.get(lane.line_types[side], solid)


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
