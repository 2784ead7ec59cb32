"""CARLA's `native` engine against the stand-in with its client, in Town01, by the CPU time of all processes.

    python -m benchmarks.speed.carla_native [CHECKOUT]

The autopilot drives random routes among 30 cars, and resets count. `native` steps a vector of 64 envs.
The stand-in is that of another checkout if one is named, and the two take turns. The towns come from
SIMDECK_TEST_DATA.
"""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import psutil

import simdeck

TOWNS = Path(os.environ.get("SIMDECK_TEST_DATA", "../shared/data"), "carla", "towns").resolve()
TARGETS, ROUNDS, ENVS = {"state": 100, "birds_eye": 30}, 5, 64


def config(engine: str, sensor: str, cars: int = 30) -> dict:
    env = {
        "type": "carla_multi",
        "engine": engine,
        "routes": "random",
        "towns": ["Town01"],
        "maps_dir": TOWNS,
    }
    env |= {"num_vehicles": cars, "sensors": {sensor: {"type": sensor}}, "reward": "driving"}
    return {"env": env | {"discrete_actions": False, "fixed_delta_seconds": 0.1}}


def native_rounds(sensor: str, cars: int = 30) -> Iterator[float]:
    """The seconds of one env's step, for each round."""
    vector = {"vector": {"num_envs": ENVS, "executor": "serial"}}
    envs, steps = simdeck.make_vec(config("native", sensor, cars) | vector), 12_000 // cars
    infos = envs.reset(seed=0)[1]
    while True:
        began = time.process_time()
        for _ in range(steps):
            infos = envs.step(np.float32([infos["autopilot_throttle"], infos["autopilot_steer"]]).T)[4]
        yield (time.process_time() - began) / steps / ENVS


def serve_standin(sensor: str) -> None:
    """Print the same for the stand-in, for each line of input."""

    def seconds() -> float:
        return sum(sum(each.cpu_times()[:2]) for each in (psutil.Process(), *psutil.Process().children(True)))

    with simdeck.make(config("standin", sensor)) as env:
        info, steps = env.reset(seed=0)[1]["ego"], 700
        for _ in sys.stdin:
            began = seconds()
            for _ in range(steps):
                info = info if env.agents else env.reset()[1]["ego"]
                info = env.step({"ego": [info["autopilot_throttle"], info["autopilot_steer"]]})[4]["ego"]
            print((seconds() - began) / steps, flush=True)


def measure(checkout: str | None = None) -> Iterator:
    from benchmarks.timing import Figure

    if not TOWNS.is_dir():
        print("  skipped: it needs Town01")
        return
    variables = os.environ | {"PYTHONPATH": checkout or str(Path(__file__).parents[2])}
    for sensor, target in TARGETS.items():
        command, pipes = [sys.executable, __file__, "--standin", sensor], subprocess.PIPE
        with subprocess.Popen(
            command, stdin=pipes, stdout=pipes, text=True, env=variables, cwd=checkout
        ) as peer:
            native, pairs = native_rounds(sensor), []
            for _ in range(1 + ROUNDS):
                print(file=peer.stdin, flush=True)
                pairs.append((float(peer.stdout.readline()), next(native)))
        theirs, ours = np.median(pairs[1:], axis=0)
        yield Figure(f"{sensor}: a step of the stand-in and its client", 1e6 * theirs, "us")
        yield Figure(f"{sensor}: a step of native", 1e6 * ours, "us")
        yield Figure(f"{sensor}: stand-in / native", theirs / ours, at_least=target if checkout else None)
    crowds = {cars: native_rounds("state", cars) for cars in (30, 100, 200)}
    rounds = [{cars: next(each) / (cars + 1) for cars, each in crowds.items()} for _ in range(1 + ROUNDS)]
    for cars in (100, 200):
        growth = statistics.median(each[cars] / each[30] for each in rounds[1:])
        yield Figure(f"time per car, {cars} cars / 30 cars", growth, at_most=1.2)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--standin"]:
        serve_standin(sys.argv[2])
    else:
        print(*measure(*sys.argv[1:]), sep="\n")
