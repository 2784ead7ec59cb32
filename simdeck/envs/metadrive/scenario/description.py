"""One ScenarioNet file, checked and cut down to what ScenarioEnv reads. Both engines start from this."""

from pathlib import Path
from typing import Any

import numpy as np

from simdeck.envs.metadrive.scenario.pickles import load_plain
from simdeck.errors import ConfigError
from simdeck.kernels import Array
from simdeck.stored import MIB

MAX_SCENE_BYTES, MAX_FRAMES, MAX_TRACKS, MAX_STATES = 64 * MIB, 10_000, 4_000, 2_000_000
MAX_LINE_M, MAX_MAP_POINTS, MAX_EXTENT_M = 1_000_000, 2_000_000, 20_000
VEHICLE_CLASSES = {
    "SVehicle": "s",
    "MVehicle": "m",
    "LVehicle": "l",
    "XLVehicle": "xl",
    "DefaultVehicle": "default",
    "StaticDefaultVehicle": "static_default",
    "TrafficDefaultVehicle": "default",
}
"""The classes that an exported car may name. MetaDrive itself would import any module that a scene names."""
LANES = ("LANE_SURFACE_STREET", "LANE_SURFACE_UNSTRUCTURE", "LANE_UNKNOWN", "LANE_FREEWAY", "LANE_BIKE_LANE")

_VEHICLE_MODULE = "metadrive.component.vehicle.vehicle_type"
_PLAYED = ("VEHICLE", "PEDESTRIAN", "CYCLIST", "TRAFFIC_CONE", "TRAFFIC_BARRIER")
_SIZES, _CONTROLS = ("length", "width", "height"), ("steering", "throttle_brake")
_FASTEST_M_S = 1000.0


def read_description(path: Path) -> dict[str, Any]:
    """A scene, with the ego's start as its origin.

    Raises:
        ConfigError: It is damaged or too large. The message names the file.
    """
    scene = load_plain(path, MAX_SCENE_BYTES)
    try:
        with np.errstate(all="ignore"):
            return _cleaned(scene)
    except KeyError as error:
        raise ConfigError(f"{path}: not a ScenarioNet scene: it has no {error}") from None
    except (ValueError, TypeError, AttributeError, IndexError, OverflowError) as error:
        raise ConfigError(f"{path}: not a valid scene: {error}") from None


def _cleaned(scene: Any) -> dict[str, Any]:
    if not isinstance(scene, dict):
        raise ValueError("it should hold a dict")
    frames, tracks, ego = int(scene["length"]), scene["tracks"], _name(scene["metadata"]["sdc_id"])
    count = len(tracks) + len(scene["dynamic_map_states"])
    if not (0 < frames <= MAX_FRAMES and count <= MAX_TRACKS and frames * count <= MAX_STATES):
        raise ValueError(
            f"it has {count} tracks of {frames} frames, and the limits are {MAX_TRACKS:,} tracks, "
            f"1 to {MAX_FRAMES:,} frames, and {MAX_STATES:,} of both together"
        )
    tracks = {_name(name): track for name, track in tracks.items()}
    if ego not in tracks:
        raise ValueError(f"its sdc_id, {ego}, is none of its tracks")
    origin = _numbers(tracks[ego]["state"]["position"], "the ego's position", frames, 2)[0]
    origin = origin * (abs(origin.sum()) >= 1e-3)
    return {
        "version": _name(scene.get("version", "")),
        "length": frames,
        "metadata": {"sdc_id": ego, "dataset": "", "scenario_id": ""},
        "tracks": {
            name: _track(track, name, frames, origin)
            for name, track in tracks.items()
            if name == ego or _name(track["type"]) in _PLAYED
        },
        "map_features": _features(scene["map_features"], origin),
        "dynamic_map_states": {
            _name(lane): _light(light, frames, origin) for lane, light in scene["dynamic_map_states"].items()
        },
    }


def _track(track: Any, name: str, frames: int, origin: Array) -> dict[str, Any]:
    given, kind = track["state"], _name(track["type"])
    valid = _numbers(given["valid"], f"valid of track {name}", frames) != 0
    sizes = () if kind.startswith("TRAFFIC") else _SIZES
    columns = {"position": 2, "velocity": 2, "heading": 0} | dict.fromkeys(
        (*sizes, *(given.keys() & _CONTROLS)), 0
    )
    state = {
        key: _numbers(given[key], f"{key} of track {name}", frames, width, valid)
        for key, width in columns.items()
    }
    position = _moved(state["position"], origin, f"track {name}", valid)
    if np.abs(state["velocity"][valid]).max(initial=0) > _FASTEST_M_S:
        raise ValueError(f"track {name} moves at over {_FASTEST_M_S:g} m/s")
    state |= {"valid": valid, "position": np.pad(position, ((0, 0), (0, 1)))}
    metadata = {}
    if kind == "VEHICLE" and "spawn_info" in track.get("metadata", ()):
        module, vehicle = map(_name, track["metadata"]["spawn_info"]["type"])
        if module == _VEHICLE_MODULE and vehicle in VEHICLE_CLASSES:
            metadata["spawn_info"] = {"type": (module, vehicle)}
    return {"type": kind, "state": state, "metadata": metadata}


def _features(features: Any, origin: Array) -> dict[str, Any]:
    """The lanes and lines, and the crosswalks, which only pictures show."""
    kept, points, length_m = {}, 0, 0.0
    for name, feature in features.items():
        kind = _name(feature.get("type", ""))
        key = "polygon" if kind == "CROSSWALK" else "polyline"
        if key not in feature or len(feature[key]) < 2 or kind == "ROAD_EDGE_SIDEWALK":
            continue
        what = f"map feature {_name(name)}"
        shape = _moved(_numbers(feature[key], what, len(feature[key]), 2), origin, what)
        kept[_name(name)] = {"type": kind, key: shape}
        points, length_m = points + len(shape) + 10, length_m + np.abs(np.diff(shape, axis=0)).sum()
        if points > MAX_MAP_POINTS or length_m > MAX_LINE_M:
            raise ValueError(
                f"its map is past the limits of {MAX_MAP_POINTS:,} points and {MAX_LINE_M:,} m of lines"
            )
    return kept


def _light(light: Any, frames: int, origin: Array) -> dict[str, Any]:
    state = light["state"]
    colours = [_name(each or "LANE_STATE_UNKNOWN") for each in state["object_state"][:frames]]
    if len(colours) < frames:
        raise ValueError(f"a light has {len(colours)} states for {frames} frames")
    if "stop_point" in state:  # Older files give it for each frame in which the light is known.
        known = _numbers(state["lane"], "a light's lane", frames) != 0
        point = _numbers(state["stop_point"], "a light's stop_point", frames, 2)[known.argmax()]
    else:
        point = _numbers(light["stop_point"][:2], "a light's stop_point", 2)
    return {
        "type": "TRAFFIC_LIGHT",
        "state": {"object_state": colours},
        "stop_point": _moved(point, origin, "a light"),
        "metadata": {},
    }


def _numbers(given: Any, what: str, rows: int, columns: int = 0, used: Any = slice(None)) -> Any:
    """A copy of the first rows and columns. In rows that are not `used`, what is no number becomes 0."""
    if not isinstance(given, np.ndarray):  # Lists that hold each other could make an array of any size.
        given = [
            [float(each) for each in row[:3]] if isinstance(row, list | tuple | np.ndarray) else float(row)
            for row in given[:rows]
        ]
    values = np.asarray(given)
    if values.dtype.kind not in "biuf" or values.ndim not in (1, 2) or len(values) < rows:
        raise ValueError(f"{what} should be {rows} rows of numbers")
    values = values[:rows].reshape(rows, -1)[:, : columns or 1].astype(np.result_type(values, np.float32))
    if values.shape[1] < (columns or 1) or not np.isfinite(values[used]).all():
        raise ValueError(f"{what} should have {columns or 1} finite numbers in each row")
    return np.nan_to_num(values if columns else values[:, 0], posinf=0, neginf=0)


def _moved(points: Array, origin: Array, what: str, used: Any = slice(None)) -> Array:
    points -= origin
    if np.abs(points[used]).max(initial=0) > MAX_EXTENT_M:
        raise ValueError(f"{what} is over {MAX_EXTENT_M:,} m from the ego's start")
    return points


def _name(value: Any) -> str:
    if not isinstance(value, str | int):
        raise ValueError(f"a name should be a text or a number, not {type(value).__name__}")
    return str(value)
