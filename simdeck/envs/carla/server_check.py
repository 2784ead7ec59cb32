"""Checks the adapter against a server, and measures what the stand-in only imitates."""

import math
import platform
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, closing
from importlib import metadata
from typing import Any

import carla
import numpy as np

from simdeck.envs.carla.doctor import findings
from simdeck.envs.carla.env import CarlaMultiEnv
from simdeck.envs.carla.options import CarlaOptions
from simdeck.envs.carla.scenarios.model import town_name
from simdeck.envs.carla.scripted import ScriptedDriver
from simdeck.envs.carla.server.launch import LaunchedServer

FORMAT = 1
_STEP_S = 0.05
_START_X = -65
_EASTWARDS = {"start": [_START_X, 1.75, 0], "end": [60, 1.75, 0]}
_AHEAD = {"start": [-50, 1.75, 0], "end": [60, 1.75, 0]}
_TOWN_SCENARIOS = {"Town01": "TOWN1_STRAIGHT/0", "Town02": "TOWN2_STRAIGHT/0", "Town03": "SUI3C_TOWN3"}
_NO_TAG, _ROAD_TAG = 0, 1
# Phases of throttle, steer and seconds, which keep to DemoTown's street.
_MANOEUVRES = {
    "gentle": ((0.4, 0, 5), (0, 0, 2), (-0.3, 0, 2)),
    "hard": ((1, 0, 3), (-1, 0, 2)),
    "swerve": ((0.6, 0, 2), (0.3, -0.3, 0.5), (0.3, 0.3, 1), (0.3, -0.3, 0.5), (-1, 0, 1)),
}

Make = Callable[..., CarlaMultiEnv]
Outcome = tuple[bool, dict[str, Any]]
"""Whether a check passed, and what it measured."""


def _scene(**actors: Any) -> dict[str, Any]:
    return {"map": "DemoTown", "max_steps": 1000, "actors": actors}


def _drive(env: CarlaMultiEnv, throttle: float, steer: float, seconds: float) -> list[dict[str, Any]]:
    return [env.step({"car": [throttle, steer]})[4]["car"] for _ in range(round(seconds / _STEP_S))]


def _scripted(env: CarlaMultiEnv) -> dict[str, Any]:
    """Each agent's last info."""
    drivers = {name: ScriptedDriver(None, env.action_space(name)) for name in env.possible_agents}
    infos = env.reset(seed=0)[1]
    while env.agents:
        infos |= env.step({name: drivers[name].act(None, infos[name]) for name in env.agents})[4]
    return infos


def handling(make: Make) -> Outcome:
    """A car starts at once, and accelerates, coasts, turns and brakes about as the driver assumes."""
    env = make(scenarios=_scene(car=_EASTWARDS), end_on_collision=False)
    env.reset(seed=0)
    pulling, coasting = _drive(env, 1, 0, 1.5), _drive(env, 0, 0, 0.5)
    *_, before, after = _drive(env, 0.35, -0.1, 0.8)
    braking = _drive(env, -1, 0, 2)
    yaw_rate = math.radians(after["yaw"] - before["yaw"]) / _STEP_S
    measured = {
        "moves_after_s": _STEP_S * sum(info["forward_speed"] < 0.1 for info in pulling),
        "speed_after_1.5_s": pulling[-1]["forward_speed"],
        "speed_after_coasting_0.5_s": coasting[-1]["forward_speed"],
        "curvature_per_steer": yaw_rate / max(after["forward_speed"], 0.1) / -0.1,
        "stops_after_s": _STEP_S * sum(info["forward_speed"] > 0.1 for info in braking),
    }
    steers = 0.22 < measured["curvature_per_steer"] < 0.48
    return steers and measured["moves_after_s"] <= 0.5 and measured["stops_after_s"] < 2, measured


def cameras(make: Make) -> Outcome:
    """Images have CARLA's encodings, and each is of its own step. CARLA tags nothing in a generated town."""
    sensors = {"depth": {"type": "depth_raw"}, "tags": {"type": "semantic_raw"}}
    env = make(scenarios=_scene(car=_EASTWARDS), sensors=sensors | {"at": {"type": "gnss"}})
    seen = env.reset(seed=0)[0]["car"]
    depth_m = float(seen["depth"][83, 42] @ [1, 256, 65536] / (2**24 - 1) * 1000)
    env.step({})
    frames = {each.frame for each in env._episode._received.values()}
    measured = {"road_depth_m": depth_m, "road_tag": int(seen["tags"][83, 42, 0]), "frames": len(frames)}
    is_tagged = measured["road_tag"] in (_NO_TAG, _ROAD_TAG)
    return abs(depth_m - 1.72) < 0.3 and is_tagged and len(frames) == 1, measured


def tags(make: Make) -> Outcome:
    """In one of CARLA's own towns, the road has its tag."""
    seen = make(scenarios=_TOWN_SCENARIOS["Town01"], camera="semantic_raw").reset(seed=0)[0]["vehicle1"]
    return seen[83, 42, 0] == _ROAD_TAG, {"road_tag": int(seen[83, 42, 0])}


def native(make: Make) -> Outcome:
    """How far `native` is from the server under the same controls. It is reported, and never fails."""
    options = {"scenarios": _scene(car=_EASTWARDS), "end_on_collision": False}
    envs, measured = (make(**options), make(**options, engine="native", server={})), {}
    for name, phases in _MANOEUVRES.items():
        tracks = []
        for env in envs:
            env.reset(seed=0)
            infos = [info for phase in phases for info in _drive(env, *phase)]
            tracks.append([(complex(info["x"], info["y"]), info["forward_speed"]) for info in infos])
        apart_m, faster_m_s = np.abs(np.subtract(tracks[0], tracks[1])).T
        measured[f"{name}_apart_m"] = float(apart_m.max())
        measured[f"{name}_speed_rms_m_s"] = float(np.sqrt(np.mean(faster_m_s**2)))
    return True, measured


def lidar_imu_gnss(make: Make) -> Outcome:
    """With rendering off, the lidar finds the ground, the IMU gravity and east, and the GNSS a move east."""
    sensors = {name: {"type": name} for name in ("lidar", "imu", "gnss")}
    env = make(scenarios=_scene(car=_EASTWARDS), sensors=sensors)
    env.reset(seed=0)
    still = env.step({"car": [-1, 0]})[0]["car"]
    moved_m = _drive(env, 0.6, 0, 1.5)[-1]["x"] - _START_X
    east_m = (env.step({})[0]["car"]["gnss"][1] - still["gnss"][1]) * 111_320
    returns = still["lidar"][still["lidar"][:, 3] > 0]
    measured = {
        "lidar_returns": len(returns),
        "ground_z_m": float(np.percentile(returns[:, 2], 25)) if len(returns) else 0.0,
        "gravity_m_s2": float(still["imu"][2]),
        "compass_deg": math.degrees(still["imu"][6]),
        "gnss_east_error_m": float(east_m - moved_m),
    }
    expected = {"ground_z_m": (-2.4, 0.3), "gravity_m_s2": (9.81, 1), "compass_deg": (90, 2)}
    close = all(abs(measured[key] - value) < slack for key, (value, slack) in expected.items())
    return close and abs(measured["gnss_east_error_m"]) < 1, measured


def collision(make: Make) -> Outcome:
    """Driving into a car ends the episode, with one collision."""
    env = make(scenarios=_scene(car=_EASTWARDS, other=_AHEAD) | {"max_steps": 200})
    env.reset(seed=0)
    while "car" in env.agents:
        info = env.step({"car": [0.6, 0], **({"other": [-1, 0]} if "other" in env.agents else {})})[4]["car"]
    return info["collision_vehicles"] == 1, {key: info[key] for key in ("step", "collision_vehicles")}


def junction(make: Make) -> Outcome:
    """The scripted driver takes three cars through a junction."""
    infos = _scripted(make(scenarios="DEMO_JUNCTION", max_steps=1500)).values()
    measured = {key: sum(info[key] for info in infos) for key in ("reached_goal", "intersection_otherlane")}
    return measured["reached_goal"] == len(infos), measured


def _town_check(scenario: str) -> Callable[[Make], Outcome]:
    def check(make: Make) -> Outcome:
        env: Any = make(scenarios=scenario, max_steps=2000, remove_finished=True)
        infos = _scripted(env).values()
        keys = ("reached_goal", "collided", "intersection_otherlane", "infractions_red_light")
        measured = {key: sum(info[key] for info in infos) for key in keys}
        measured["unmatched_lights"] = env._episode.simulation.supervisor.session.lights.unmatched
        return measured["reached_goal"] == len(infos), measured

    return check


def run_checks(options: CarlaOptions, report: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """Fill in the report, and yield each check's result. A launched server is started once for all."""
    report |= {"format": FORMAT, "engine": options.engine, "doctor": list(findings()), "checks": []}
    report["versions"] = {name: metadata.version(name) for name in ("simdeck", "carla")}
    report["versions"] |= {"python": platform.python_version(), "system": platform.platform()}
    server = options.server.model_dump(include={"host", "port", "timeout_s", "start_timeout_s"})
    with ExitStack() as stack:
        towns: list[str] = []

        def start(_: Make) -> Outcome:
            if options.engine != "attach":
                launched = stack.enter_context(closing(LaunchedServer(options)))
                launched.connect()
                server["port"] = launched.port
            client = carla.Client(server["host"], server["port"], worker_threads=1)
            client.set_timeout(options.server.start_timeout_s)
            towns.extend(map(town_name, client.get_available_maps()))
            return True, {"server_version": client.get_server_version()}

        report["checks"].append(started := _run("start", start, server))
        yield started
        if not started["passed"]:
            return
        checks: dict[str, Callable[[Make], Outcome]] = {
            each.__name__: each for each in (handling, cameras, lidar_imu_gnss, collision, junction, native)
        }
        checks |= {town: _town_check(name) for town, name in _TOWN_SCENARIOS.items() if town in towns}
        if "-nullrhi" in options.server.args:
            del checks["cameras"]
        elif "Town01" in towns:
            checks["tags"] = tags
        for name, check in checks.items():
            report["checks"].append(result := _run(name, check, server))
            yield result


def _run(name: str, check: Callable[[Make], Outcome], server: Mapping[str, Any]) -> dict[str, Any]:
    began = time.monotonic()
    usual = {
        "engine": "attach",
        "server": server,
        "camera": "none",
        "discrete_actions": False,
        "max_throttle": 1,
    }
    try:
        with ExitStack() as envs:
            passed, measured = check(lambda **options: envs.enter_context(CarlaMultiEnv(usual, **options)))
    except Exception as error:  # The report is for exactly these.
        passed, measured = False, {"error": f"{type(error).__name__}: {error}"}
    measured = {
        key: round(value, 3) if isinstance(value, float) else value for key, value in measured.items()
    }
    return {"name": name, "passed": bool(passed), "seconds": round(time.monotonic() - began, 1), **measured}
