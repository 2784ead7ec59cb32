"""How well the cars of `native` and the stand-in predict recordings of the real server, one second ahead.

    python -m benchmarks.agreement.carla_dynamics [RECORDING.csv ...]

From every third frame in gear, the model starts at the recorded state and gets the recorded controls. By
default the recordings are those of SIMDECK_TEST_DATA. A file's name gives its car: mkz, patrol or a Tesla.
"""

import csv
import math
import os
import sys
from pathlib import Path

import numpy as np

from simdeck.driving.physics.carla_car import accelerate
from simdeck.driving.physics.carla_motion import mover_of
from simdeck.envs.carla.world.models import MODELS

CARS = {"mkz": "vehicle.lincoln.mkz_2017", "patrol": "vehicle.nissan.patrol", "": "vehicle.tesla.model3"}
MAX_SPEED_ERROR_M_S, MAX_YAW_RATE_ERROR_DEG_S = 1.0, 3.0


def errors(recording: Path) -> tuple[float, float]:
    """The RMS errors of the speed and the yaw rate."""
    with recording.open() as file:
        rows = [{key: float(value) for key, value in row.items()} for row in csv.DictReader(file)]
    model = MODELS[next(name for key, name in CARS.items() if key in recording.stem)]
    misses = []
    for first in range(next(index for index, row in enumerate(rows) if row["gear"]), len(rows), 3):
        start, car = rows[first], mover_of(model.extent, model.handling)[0]
        car["speed_m_s"], car["neutral_s"] = start["forward_m_s"], 0.0
        car["throttle"], car["steer"], car["brake"] = start["throttle"], start["steer"], start["brake"]
        car["curvature"] = math.radians(start["yaw_rate_deg_s"]) / max(car["speed_m_s"], 1.0)
        for before, row in zip(rows[first:], rows[first + 1 :], strict=False):
            for pedal in ("throttle", "steer", "brake"):
                car[f"wanted_{pedal}"] = row[pedal]
            accelerate(car, row["seconds"] - before["seconds"])
            if row["seconds"] - start["seconds"] >= 1:
                yaw_rate = math.degrees(car["speed_m_s"] * car["curvature"])
                misses.append((car["speed_m_s"] - row["forward_m_s"], yaw_rate - row["yaw_rate_deg_s"]))
                break
    return tuple(np.sqrt(np.mean(np.square(misses), axis=0)).tolist())


def main() -> int:
    drives = Path(os.environ.get("SIMDECK_TEST_DATA", "../shared/data"), "carla", "drives")
    missed = False
    for recording in [*map(Path, sys.argv[1:])] or sorted(drives.glob("*.csv")):
        speed, yaw_rate = errors(recording)
        print(f"{recording.name}: speed {speed:.2f} m/s, yaw rate {yaw_rate:.2f} deg/s")
        missed |= speed > MAX_SPEED_ERROR_M_S or yaw_rate > MAX_YAW_RATE_ERROR_DEG_S
    return int(missed)


if __name__ == "__main__":
    raise SystemExit(main())
