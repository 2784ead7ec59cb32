"""Everything about a town that does not move, and the folder that towns are read from."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import carla

from simdeck.envs.carla.opendrive.files import SUFFIXES, read_town_file
from simdeck.standins.carla import RefusedError
from simdeck.standins.carla.geometry import Pose, Vector
from simdeck.standins.carla.rendering.meshes import Tag, chunked, joined
from simdeck.standins.carla.rendering.models import POLE_EXTENT, pole
from simdeck.standins.carla.simulation.actors import Description, Obstacle
from simdeck.standins.carla.simulation.blueprints import Blueprint
from simdeck.standins.carla.towns import demo_town
from simdeck.standins.carla.towns.ground import Ground
from simdeck.standins.carla.towns.roads import number, pave
from simdeck.standins.carla.towns.signals import find_junctions, pose_of

GENERATED = "OpenDriveMap"  # What the client loads after `generate_opendrive_world`.
_VISIBLE_M, _DETAILS_VISIBLE_M = 250.0, 100.0
_SPAWN_SPACING_M, _SPAWN_MARGIN_M, _SPAWN_HEIGHT_M, _SPAWN_WIDTH_M = 15, 8, 0.5, 2.5


class Town:
    """A town's ground, scenery, lights and spawn points, built from OpenDRIVE."""

    def __init__(self, name: str, opendrive: str, buildings: Sequence[demo_town.Building] = ()) -> None:
        self.name, self.opendrive = name, opendrive
        document = _parsed(opendrive)
        reader = carla.Map(name, opendrive)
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


def _parsed(opendrive: str) -> ElementTree.Element:
    """CARLA's reader crashes the process on a road that lacks a part, so look first."""
    document = ElementTree.fromstring(opendrive)
    if document.tag != "OpenDRIVE" or document.find("road") is None:
        raise ValueError("it has no roads")
    for road in document.iterfind("road"):
        for part in ("planView/geometry", "lanes/laneSection/center/lane"):
            if road.find(part) is None:
                raise ValueError(f"road {road.get('id')} has no {part}")
    return document


def _fixture(name: str, tag: Tag, pose: Pose, extent: Vector) -> Obstacle:
    """CARLA reports a collision with scenery as one with actor 0."""
    return Obstacle(0, Description(Blueprint(f"static.{name}", extent=extent, tag=tag), {}), pose)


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
        self._demo = self._last = Town(demo_town.NAME, demo_town.opendrive(), demo_town.buildings())
        self.generated: str | None = None

    def names(self) -> list[str]:
        return sorted({demo_town.NAME, *self._files()})

    def load(self, name: str) -> Town:
        if name == demo_town.NAME:
            return self._demo
        try:
            opendrive = self._read(name)
            if (name, opendrive) != (self._last.name, self._last.opendrive):
                self._last = Town(name, opendrive)
        except (
            ElementTree.ParseError,
            KeyError,
            RuntimeError,
            ValueError,
        ) as error:
            raise RefusedError(f"map {name} cannot be read as OpenDRIVE: {error}") from error
        return self._last

    def _read(self, name: str) -> str:
        if name == GENERATED and self.generated is not None:
            return self.generated
        path = self._files().get(name)
        if path is None:
            where = f"in {self._folder}" if self._folder else "without a folder of maps"
            raise RefusedError(f"map not found: {name}; {where} the stand-in has {', '.join(self.names())}")
        return read_town_file(path)

    def _files(self) -> dict[str, Path]:
        if self._folder is None:
            return {}
        found = ((path, suffix) for suffix in reversed(SUFFIXES) for path in self._folder.glob(f"*{suffix}"))
        return {path.name.removesuffix(suffix): path for path, suffix in found}
