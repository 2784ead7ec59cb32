"""What the bird's-eye view and the state add to a step of `carla_multi`, in a small town and a large one.

A car follows a random route among 20 others, and the figure is the median CPU time that a step spends on
the two sensors. The large town is Town04 from SIMDECK_TEST_DATA, and is left out without it.
"""

import os
import statistics
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.timing import Figure
from simdeck.envs.carla import CarlaMultiEnv
from simdeck.envs.carla.scripted import ScriptedDriver

STEPS = 200
SENSORS = {name: {"type": name} for name in ("birds_eye", "state")}


def sensors_ms(town: str, **more: object) -> float:
    options = {
        "engine": "standin",
        "routes": "random",
        "towns": [town],
        "num_vehicles": 20,
        "sensors": SENSORS,
    }
    with CarlaMultiEnv(options | more, discrete_actions=False, fixed_delta_seconds=0.1) as env:
        driver, info, seconds = ScriptedDriver(None, env.action_space("ego")), env.reset(seed=0)[1]["ego"], []
        decode = env._episode.read_sensors

        def timed() -> None:
            began = time.thread_time()
            decode()
            seconds.append(time.thread_time() - began)

        env._episode.read_sensors = timed
        while env.agents and len(seconds) < STEPS:
            info = env.step({"ego": driver.act(None, info)})[4]["ego"]
    return 1000 * statistics.median(seconds)


def measure() -> Iterator[Figure]:
    yield Figure("bird's-eye view and state, DemoTown", sensors_ms("DemoTown"), "ms", at_most=0.5)
    towns = Path(os.environ.get("SIMDECK_TEST_DATA", "../shared/data"), "carla", "towns")
    if towns.is_dir():
        yield Figure(
            "bird's-eye view and state, Town04", sensors_ms("Town04", maps_dir=towns), "ms", at_most=0.5
        )
