"""Colour, depth and semantic cameras."""

from typing import Any

import carla
import cv2
import numpy as np
from gymnasium import spaces

from simdeck.envs.carla.sensors.base import Image, ServerSensor
from simdeck.envs.carla.sensors.options import SensorOptions

_DEPTH, _SEMANTIC = "sensor.camera.depth", "sensor.camera.semantic_segmentation"
# For each camera type: its blueprint, the client's conversion, and the channels that are kept.
_CAMERAS = {
    "rgb": ("sensor.camera.rgb", None, 3),
    "depth": (_DEPTH, carla.ColorConverter.Depth, 1),
    "depth_log": (_DEPTH, carla.ColorConverter.LogarithmicDepth, 1),
    "depth_raw": (_DEPTH, None, 3),
    "semantic": (_SEMANTIC, carla.ColorConverter.CityScapesPalette, 3),
    "semantic_raw": (_SEMANTIC, None, 1),
}
_RED = 2  # Of BGRA. It holds the semantic tag.


class Camera(ServerSensor):
    """Gives an image of height, width and one or three channels."""

    renders = True

    def __init__(self, options: SensorOptions) -> None:
        super().__init__(options)
        self.blueprint, self._converter, self._channels = _CAMERAS[options.type]
        self._size = options.get("height"), options.get("width")
        self.space = spaces.Box(0, 255, (*self._size, self._channels), np.uint8)
        self._converted: Any = None

    def attributes(self, step_s: float) -> dict[str, Any]:
        return {"image_size_x": self._size[1], "image_size_y": self._size[0], "fov": self.options.get("fov")}

    def default_pose(self, extent: Any) -> dict[str, float]:
        mounts = {
            "dash": {"x": 1.8, "z": 1.7},
            "chase": {"x": -5.5, "z": 2.8, "pitch": -15},
            "spring_arm": {"x": -2 * (0.5 + extent.x), "z": 2 * (0.5 + extent.z), "pitch": 8},
        }
        return mounts[self.options.get("position")]

    def decode(self, measurement: Any) -> Any:
        if self._converter is not None and measurement is not self._converted:  # It converts in place.
            measurement.convert(self._converter)
            self._converted = measurement
        bgra = np.ndarray((*self._size, 4), np.uint8, measurement.raw_data)
        if self._channels == 1:
            return bgra[:, :, _RED : _RED + 1].copy()
        return cv2.cvtColor(bgra, cv2.COLOR_BGRA2RGB)

    def picture(self, value: Image) -> Image:
        return value
