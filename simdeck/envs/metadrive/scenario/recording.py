"""A scene as the tables that kernels read, and as the layers of its picture."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol, Self

import numpy as np

from simdeck.driving.drawing.picture import ASPHALT, ROUTE, WHITE, YELLOW, Layer, segments_of
from simdeck.driving.physics.bodies import MODEL_NAMES
from simdeck.driving.roads.polyline import Point, coordinates_on, index_at, polyline
from simdeck.driving.sensors.line_map import Grid, LineMap, Piece, line_map
from simdeck.driving.traffic.replay import Log, LoggedState, Stretch, Track
from simdeck.envs.metadrive.scenario.description import LANES, VEHICLE_CLASSES
from simdeck.envs.metadrive.scenario.options import ScenarioOptions
from simdeck.kernels import Array, Table, new_table, record_dtype, table_of

UNKNOWN, GO, CAUTION, STOP = range(4)
_COLOURS = {
    **dict.fromkeys(("LANE_STATE_GO", "LANE_STATE_ARROW_GO", "TRAFFIC_LIGHT_GREEN"), GO),
    **dict.fromkeys(
        (
            "LANE_STATE_CAUTION",
            "LANE_STATE_ARROW_CAUTION",
            "LANE_STATE_FLASHING_CAUTION",
            "TRAFFIC_LIGHT_YELLOW",
        ),
        CAUTION,
    ),
    **dict.fromkeys(("LANE_STATE_STOP", "LANE_STATE_ARROW_STOP", "TRAFFIC_LIGHT_RED"), STOP),
}
_EDGES = ("UNKNOWN", "UNKNOWN_LINE", "ROAD_EDGE_BOUNDARY", "ROAD_EDGE_MEDIAN")
_MODELS = {
    "PEDESTRIAN": "pedestrian",
    "CYCLIST": "cyclist",
    "TRAFFIC_CONE": "cone",
    "TRAFFIC_BARRIER": "barrier",
}
_CARS_BY_LENGTH_M = {"s": 4.0, "m": 5.2, "l": 6.2, "xl": math.inf}
_LEAST_OBJECT_FRAMES, _PARKED_SPREAD_M, _JUMP_M, _PARKED_ROUTE_M = 20, 3.0, 100.0, 2.0
_PIECE_M, _LIGHT_ALONG_M, _ON_ROUTE_M, _HALF_LANE_M = 2.0, 5.0, 1.5, 2.1


class Light(Protocol):
    """A traffic light's stop line."""

    x: float
    y: float
    cos: float
    sin: float
    along_m: float  # On the ego's route, or else negative.


class Recording(NamedTuple):
    """A scene. Episodes share it, and never write to it."""

    ego: Table[LoggedState]
    """A row for each frame."""
    route: Table[Point]
    lights: Table[Light]
    colours: Array
    """Of each light in the first frame, then in the second, and so on."""
    log: Log
    lines: LineMap

    @property
    def is_parked(self) -> bool:
        return bool(self.route["along_m"][-1] < _PARKED_ROUTE_M)

    @property
    def tables(self) -> tuple[Any, ...]:
        return *self[:-2], *self.log, *self.lines

    @property
    def nbytes(self) -> int:
        return sum(table.nbytes for table in self.tables)

    @classmethod
    def of_tables(cls, tables: Sequence[Any]) -> Self:
        return cls._make((*tables[:4], Log._make(tables[4:8]), LineMap._make(tables[8:])))


DTYPES = (
    *(*map(record_dtype, (LoggedState, Point, Light)), np.dtype(np.uint8)),
    *(
        *map(record_dtype, (Track, Stretch, LoggedState, Point, Grid)),
        np.dtype(np.int32),
        record_dtype(Piece),
    ),
)
"""Of `Recording.tables`."""


def recording_of(scene: Mapping[str, Any]) -> Recording:
    """The tables of a scene that `read_description` has checked."""
    tracks = dict(scene["tracks"])
    ego = tracks.pop(scene["metadata"]["sdc_id"])["state"]
    jumps = np.flatnonzero(np.hypot(*np.diff(ego["position"][:, :2], axis=0).T) > _JUMP_M)
    route = _path(ego["position"][: max(jumps[0], 1) if len(jumps) else None])
    solid, broken = _line_segments(scene, "SOLID", "PASSING", *_EDGES), _line_segments(scene, "BROKEN")
    lines = line_map(np.concatenate([solid, broken]), np.arange(len(solid) + len(broken)) >= len(solid))
    return Recording(_states(ego), route, *_lights(scene, route), _log(tracks.values()), lines)


def played_part(recording: Recording, options: ScenarioOptions) -> Recording:
    """A scene without what the options leave out."""
    if options.no_traffic:
        recording = recording._replace(log=recording.log._replace(tracks=recording.log.tracks[:0]))
    return recording._replace(lights=recording.lights[:0]) if options.no_light else recording


def scene_layers(scene: Mapping[str, Any], route: Table[Point]) -> list[Layer]:
    """The lanes, the ego's logged path, the crosswalks and the lines."""
    features = scene["map_features"].values()
    lanes = [_band(_path(each["polyline"]), _HALF_LANE_M) for each in features if each["type"] in LANES]
    crosswalks = [
        segments_of(np.vstack([each["polygon"], each["polygon"][0]]))
        for each in features
        if "polygon" in each
    ]
    return [
        (np.concatenate([np.empty((0, 4, 2)), *lanes]), ASPHALT),
        (_band(route, 1.0), ROUTE),
        (np.concatenate([_line_segments(scene, *_EDGES), *crosswalks]), (150, 150, 150)),
        (_line_segments(scene, "WHITE"), WHITE),
        (_line_segments(scene, "YELLOW"), YELLOW),
    ]


def _band(points: Table[Point], half_width_m: float) -> Any:
    middle = np.column_stack([points["x"], points["y"]])
    left = np.column_stack([-points["sin"], points["cos"]]) * half_width_m
    return np.concatenate([segments_of(middle + left), segments_of(middle - left)[:, ::-1]], axis=1)


def _path(positions: Array) -> Table[Point]:
    """A polyline as MetaDrive thins one out: each segment but the last is over a metre long."""
    points, kept = positions[:, :2].tolist(), [positions[0, :2].tolist()]
    for point in points:
        if math.dist(point, kept[-1]) > 1:
            kept.append(point)
    if math.dist(points[-1], kept[-1]) >= 1e-6:
        kept.append(points[-1])
    return polyline(np.array(kept if len(kept) > 1 else [kept[0], [kept[0][0] + 0.1, kept[0][1]]]))


def _states(state: Mapping[str, Array], frames: slice = slice(None)) -> Any:
    (x, y, _), (vx, vy), heading = (
        state["position"][frames].T,
        state["velocity"][frames].T,
        state["heading"][frames],
    )
    heading = (heading + math.pi) % math.tau - math.pi
    return new_table(
        LoggedState, len(x), x=x, y=y, cos=np.cos(heading), sin=np.sin(heading), heading=heading, vx=vx, vy=vy
    )


def _log(tracks: Iterable[Mapping[str, Any]]) -> Log:
    rows, stretches = [], list[tuple[int, ...]]()
    states, paths, state_count, point_count = [new_table(LoggedState, 0)], [new_table(Point, 0)], 0, 0
    for track in tracks:
        state, valid, first_stretch = track["state"], track["state"]["valid"], len(stretches)
        if valid.sum() < (_LEAST_OBJECT_FRAMES if track["type"].startswith("TRAFFIC") else 1):
            continue
        is_parked = state["position"][valid].std(axis=0).max() <= _PARKED_SPREAD_M
        for first, end in np.flatnonzero(np.diff(valid, prepend=False, append=False)).reshape(-1, 2).tolist():
            may_react = track["type"] == "VEHICLE" and not is_parked
            paths.append(_path(state["position"][first:end]) if may_react else paths[0])
            states.append(_states(state, slice(first, end)))
            stretches.append((first, end, state_count, point_count, point_count + len(paths[-1])))
            state_count, point_count = state_count + end - first, point_count + len(paths[-1])
        rows.append(
            (
                MODEL_NAMES.index(_model(track)),
                first_stretch,
                len(stretches),
                is_parked,
                bool(track["metadata"]),
            )
        )
    all_states, all_paths = (np.concatenate(each, dtype=each[0].dtype) for each in (states, paths))
    return Log(
        table_of(Track, rows),
        table_of(Stretch, stretches),
        table_of(LoggedState, all_states),
        table_of(Point, all_paths),
    )


def _model(track: Mapping[str, Any]) -> str:
    """A car is the one of MetaDrive's that it names, or else the one for its length when it is first seen."""
    if track["type"] in _MODELS:
        return _MODELS[track["type"]]
    if named := track["metadata"].get("spawn_info"):
        return VEHICLE_CLASSES[named["type"][1]]
    length_m = track["state"]["length"][track["state"]["valid"]][0]
    return next(name for name, longest_m in _CARS_BY_LENGTH_M.items() if length_m <= longest_m)


def _line_segments(scene: Mapping[str, Any], *kinds: str) -> Array:
    """The lines of these types, or with one of these words in their type, in MetaDrive's pieces."""
    segments = [np.empty((0, 2, 2))]
    for feature in scene["map_features"].values():
        kind = feature["type"]
        if kind not in kinds and not (kind.startswith("ROAD_LINE") and set(kind.split("_")) & set(kinds)):
            continue
        points = feature["polyline"].astype(float)
        along_m = np.append(0, np.hypot(*np.diff(points, axis=0).T).cumsum())
        if along_m[-1] > 2 * _PIECE_M:
            points = np.column_stack(
                [np.interp(np.arange(0, along_m[-1], _PIECE_M), along_m, each) for each in points.T]
            )
        segments.append(segments_of(points)[:-1:2] if "BROKEN" in kind else segments_of(points))
    found = np.concatenate(segments)
    return found[(found[:, 0] != found[:, 1]).any(axis=1)]  # type: ignore[no-any-return]


def _lights(scene: Mapping[str, Any], route: Table[Point]) -> tuple[Table[Light], Array]:
    """Those whose lane is on the map, with their colours."""
    rows, colours = [], []
    for lane, light in scene["dynamic_map_states"].items():
        if scene["map_features"].get(lane, {}).get("type") not in LANES:
            continue
        path, (x, y) = _path(scene["map_features"][lane]["polyline"]), light["stop_point"].tolist()
        cos, sin = path[["cos", "sin"]].item(index_at(path, _LIGHT_ALONG_M))
        along_m, lateral_m = coordinates_on(route, x, y)
        # Lanes that branch share a stop line. The ego's is the one whose end is on its route too.
        end_m, astray_m = coordinates_on(route, *path[["x", "y"]].item(-1))
        is_on_route = max(abs(lateral_m), abs(astray_m)) < _ON_ROUTE_M and end_m > along_m
        rows.append((x, y, cos, sin, along_m if is_on_route else -1.0))
        colours.append([_COLOURS.get(each, UNKNOWN) for each in light["state"]["object_state"]])
    return table_of(Light, rows), np.array(colours, np.uint8).T.flatten()
