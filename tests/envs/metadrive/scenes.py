"""Small scenes in ScenarioNet's format, on a straight road along x."""

import pickle
import sys
from pathlib import Path

import numpy as np

FRAMES, ORIGIN = 90, np.array([500.0, -300.0, 0.0])


def track(kind, x, y, vx=0.0, vy=0.0, seen=slice(None), length=4.5):
    time_s, valid = np.arange(FRAMES)[:, None] / 10, np.zeros(FRAMES, bool)
    valid[seen] = True
    state = {
        "position": (ORIGIN + np.array([x, y, 0]) + time_s * [vx, vy, 0]) * valid[:, None],
        "velocity": np.tile([vx, vy], (FRAMES, 1)).astype(float),
        "heading": np.full(FRAMES, np.arctan2(vy, vx)),
        "valid": valid,
        **{
            name: np.full(FRAMES, size)
            for name, size in (("length", length), ("width", 1.8), ("height", 1.5))
        },
    }
    return {"type": kind, "state": state, "metadata": {"track_length": FRAMES, "type": kind, "object_id": ""}}


def line(kind, y, first_x=-60, last_x=160):
    return {"type": kind, "polyline": ORIGIN + np.linspace([first_x, y, 0], [last_x, y, 0], 100)}


def scene(ego_m_s=8.0, light=None, **others):
    """The ego drives along y = 0, between solid lines at 5.25 and -1.75. A light is at x = 40."""
    states = {"object_state": [light] * FRAMES}
    stop = {
        "type": "TRAFFIC_LIGHT",
        "state": states,
        "lane": "exit",
        "stop_point": ORIGIN + np.array([40, 0, 0]),
    }
    return {
        "id": "scene",
        "version": "test",
        "length": FRAMES,
        "metadata": {
            "sdc_id": "ego",
            "dataset": "test",
            "scenario_id": "scene",
            "ts": np.arange(FRAMES) / 10,
        },
        "tracks": {"ego": track("VEHICLE", 0, 0, ego_m_s), **others},
        "dynamic_map_states": {"exit": stop | {"metadata": {}}} if light else {},
        "map_features": {
            "lane": line("LANE_SURFACE_STREET", 0),
            "exit": line("LANE_SURFACE_STREET", 0, 40, 60),
            "edge": line("ROAD_EDGE_BOUNDARY", -1.75),
            "middle": line("ROAD_LINE_BROKEN_SINGLE_WHITE", 1.75),
            "far": line("ROAD_LINE_SOLID_DOUBLE_YELLOW", 5.25),
        },
    }


def busy_scene():
    """One of each kind of track, with some that come late, go early or follow the ego."""
    return scene(
        light="LANE_STATE_GO",
        follower=track("VEHICLE", -14, 0, 8),
        oncoming=track("VEHICLE", 90, 3.5, -9, length=7),
        late=track("VEHICLE", 30, -5, seen=slice(20, 50), length=3.5),
        walker=track("PEDESTRIAN", 20, -8, 0, 0.5),
        cyclist=track("CYCLIST", 10, -3, 5),
        cone=track("TRAFFIC_CONE", 25, -2.5, seen=slice(30)),
        noise=track("TRAFFIC_CONE", 28, -2.5, seen=slice(10)),
        barrier=track("TRAFFIC_BARRIER", 45, -4),
        unknown=track("OTHER", 15, 3.5),
    )


def save(folder, *scenes, protocol=4):
    folder.mkdir(parents=True, exist_ok=True)
    for number, each in enumerate(scenes):
        (folder / f"sd_{number:03}.pkl").write_bytes(pickle.dumps(each, protocol))
    return folder


if __name__ == "__main__":  # For `.ci/installs`.
    save(Path(sys.argv[1]), busy_scene())
