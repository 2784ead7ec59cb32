"""Everything about a town that does not move, and the folder that towns are read from."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import carla

from simdeck.driving.physics.vectors import Vector
from simdeck.envs.carla.opendrive import demo_town
from simdeck.envs.carla.opendrive.files import SUFFIXES, UNREADABLE, read_town_file
from simdeck.envs.carla.opendrive.repair import prepare
from simdeck.envs.carla.opendrive.shapes import number
from simdeck.envs.carla.towns.signals import POLE_EXTENT
from simdeck.standins.carla import RefusedError
from simdeck.standins.carla.geometry import Pose
from simdeck.standins.carla.rendering.meshes import Tag, chunked, joined
from simdeck.standins.carla.rendering.models import pole
from simdeck.standins.carla.simulation.actors import Description, Obstacle
from simdeck.standins.carla.simulation.blueprints import Blueprint
from simdeck.standins.carla.towns.buildings import Building, demo_buildings
from simdeck.standins.carla.towns.ground import Ground
from simdeck.standins.carla.towns.roads import pave
from simdeck.standins.carla.towns.signals import find_junctions, pose_of

GENERATED = "OpenDriveMap"  # What the client loads after `generate_opendrive_world`.
_VISIBLE_M, _DETAILS_VISIBLE_M = 250.0, 100.0
_SPAWN_SPACING_M, _SPAWN_MARGIN_M, _SPAWN_HEIGHT_M, _SPAWN_WIDTH_M = 15, 8, 0.5, 2.5


class Town:
    """A town's ground, scenery, lights and spawn points, built from OpenDRIVE."""

    def __init__(self, name: str, document: ElementTree.Element, buildings: Sequence[Building] = ()) -> None:
        self.name, self.opendrive = name, prepare(document)
        self.reader = reader = carla.Map(name, self.opendrive)
        lanes, lines = pave(document, reader)
        if not len(lanes):
            raise ValueError("it has no lanes")
        self.ground = Ground(lanes)
        self.junctions = find_junctions(document, reader, self.ground)
        self.spawn_points = list(_spawn_points(document, reader))
        signals = [signal for phases in self.junctions for phase in phases for signal in phase]
        stop_lines = [zone.stop_line() for signal in signals for zone in signal.stop_zones]
        poles = [signal.pose._replace(yaw=0.0) for signal in signals if not signal.overhead]
        solid = joined([*(each.triangles() for each in buildings), *map(pole, poles), lanes])
        details = joined([lines, *stop_lines, self.ground.banks])
        self.scenery = chunked([(solid, _VISIBLE_M), (details, _DETAILS_VISIBLE_M)])
        self.obstacles = [
            *(_fixture("building", Tag.BUILDING, Pose(each.x, each.y), each.extent) for each in buildings),
            *(_fixture("pole", Tag.POLE, foot, POLE_EXTENT) for foot in poles),
        ]

    def is_sidewalk(self, pose: Pose) -> bool:
        """Whether a place is on a sidewalk, and on no driving lane."""
        place, lane_at = carla.Location(*pose[:3]), self.reader.get_waypoint
        return not lane_at(place, False) and bool(lane_at(place, False, carla.LaneType.Sidewalk))


def _fixture(name: str, tag: Tag, pose: Pose, extent: Vector) -> Obstacle:
    """CARLA reports a collision with scenery as one with actor 0."""
    return Obstacle(0, Description(Blueprint(f"static.{name}", extent=extent, tag=tag), {}), pose)


KERB = _fixture("sidewalk", Tag.SIDEWALK, Pose(), (0.0, 0.0, 0.0))


def _spawn_points(document: ElementTree.Element, reader: Any) -> Iterator[Pose]:
    for road in document.iterfind("road"):
        if road.get("junction", "-1") != "-1":
            continue
        lane_ids = sorted(
            {int(lane.attrib["id"]) for lane in road.iterfind(".//lane[@type='driving']")} - {0}
        )
        for s in range(_SPAWN_MARGIN_M, int(number(road, "length")) - _SPAWN_MARGIN_M + 1, _SPAWN_SPACING_M):
            for lane_id in lane_ids:
                lane = reader.get_waypoint_xodr(int(road.attrib["id"]), lane_id, s)
                if lane and lane.lane_type == carla.LaneType.Driving and lane.lane_width > _SPAWN_WIDTH_M:
                    pose = pose_of(lane.transform)
                    yield pose._replace(z=pose.z + _SPAWN_HEIGHT_M)


class TownLibrary:
    """The towns that can be loaded: ours, those in a folder, and the last one that a client sent."""

    def __init__(self, folder: Path | None) -> None:
        self._folder = folder
        self._demo = Town(demo_town.NAME, ElementTree.fromstring(demo_town.opendrive()), demo_buildings())
        self._last: tuple[object, Town] = None, self._demo
        self.generated: str | None = None

    def names(self) -> list[str]:
        return sorted({demo_town.NAME, *self._files()})

    def load(self, name: str) -> Town:
        if name == demo_town.NAME:
            return self._demo
        if name not in self._files() and (name != GENERATED or self.generated is None):
            where = f"in {self._folder}" if self._folder else "without a folder of maps"
            raise RefusedError(f"map not found: {name}; {where} the stand-in has {', '.join(self.names())}")
        try:
            return self._build(name)
        except Exception as error:  # Whatever a file holds, the server goes on.
            raise RefusedError(f"map {name} {UNREADABLE}: {error}") from error

    def _build(self, name: str) -> Town:
        """The last town is kept, unless its source has changed."""
        if name == GENERATED and self.generated is not None:
            if self._last[0] != self.generated:
                self._last = self.generated, Town(name, ElementTree.fromstring(self.generated))
            return self._last[1]
        path = self._files()[name]
        source = path, path.stat().st_mtime_ns, path.stat().st_size
        if self._last[0] != source:
            self._last = source, Town(name, read_town_file(path))
        return self._last[1]

    def _files(self) -> dict[str, Path]:
        if self._folder is None:
            return {}
        found = ((path, suffix) for suffix in reversed(SUFFIXES) for path in self._folder.glob(f"*{suffix}"))
        return {path.name.removesuffix(suffix): path for path, suffix in found}
