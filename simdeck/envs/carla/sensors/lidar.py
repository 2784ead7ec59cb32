"""CARLA's ray-cast lidar, as points or as a grid."""

from typing import Any

import numpy as np
from gymnasium import spaces

from simdeck.driving.task.birds_eye import EGO_ROW_SHARE
from simdeck.envs.carla.sensors.base import Image, ServerSensor
from simdeck.envs.carla.sensors.options import SensorOptions

_HEIGHT_M, _GROUND_M = 2.4, 0.3
_PER_POINT = 51  # A cell is full with five.


class Lidar(ServerSensor):
    """Rows of x, y, z and intensity in the sensor's frame. Rows of zeros follow the last return."""

    blueprint = "sensor.lidar.ray_cast"

    def __init__(self, options: SensorOptions) -> None:
        super().__init__(options)
        self._rays, reach = options.get("points"), options.get("range_m") + 1
        self.space = spaces.Box(-reach, reach, (self._rays, 4), np.float32)

    def attributes(self, step_s: float) -> dict[str, Any]:
        # By default CARLA scans only part of a turn in a step, and drops about half of the rays at random.
        return {
            "range": self.options.get("range_m"),
            "points_per_second": round(self._rays / step_s),
            "rotation_frequency": 1 / step_s,
            "dropoff_general_rate": 0.0,
            "dropoff_zero_intensity": 0.0,
        }

    def default_pose(self, extent: Any) -> dict[str, float]:
        return {"z": _HEIGHT_M}

    def decode(self, measurement: Any) -> Any:
        points = _points(measurement)
        if len(points) > self._rays:  # A server that runs by itself takes longer steps at times.
            points = points[np.arange(self._rays) * len(points) // self._rays]
        rows = np.zeros((self._rays, 4), np.float32)
        rows[: len(points)] = points
        return rows.clip(self.space.low, self.space.high)


class LidarGrid(Lidar):
    """The returns in each cell seen from above, laid out as `birds_eye`: those on the ground, and higher."""

    def __init__(self, options: SensorOptions) -> None:
        super().__init__(options)
        self.space = spaces.Box(0, 255, (options.get("height"), options.get("width"), 2), np.uint8)

    def decode(self, measurement: Any) -> Any:
        (height, width, _), scale = self.space.shape, self.options.get("pixels_per_m")
        x, y, z, _ = _points(measurement).T
        rows = np.floor(EGO_ROW_SHARE * height - scale * x).astype(int)
        columns = np.floor(width / 2 + scale * y).astype(int)
        raised = z + (_HEIGHT_M if self.options.z is None else self.options.z) > _GROUND_M
        inside = (rows >= 0) & (rows < height) & (columns >= 0) & (columns < width)
        counts = np.bincount(((rows * width + columns) * 2 + raised)[inside], minlength=2 * height * width)
        return np.minimum(counts * _PER_POINT, 255).astype(np.uint8).reshape(height, width, 2)

    def picture(self, value: Image) -> Image:
        ground, raised = np.sqrt(value / 255).transpose(2, 0, 1)[..., None]
        return np.array(np.where(raised > 0, raised * (255, 220, 60), ground * (70, 130, 230)), np.uint8)


def _points(measurement: Any) -> Any:
    return np.frombuffer(measurement.raw_data, np.float32).reshape(-1, 4)
