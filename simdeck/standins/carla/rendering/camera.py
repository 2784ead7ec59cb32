"""A pinhole camera that gives colour, depth or semantic tags in CARLA's encodings."""

from collections.abc import Iterable
from math import radians, tan

import numpy as np

from simdeck.driving.physics.vectors import Axes, Vector
from simdeck.standins.carla import RefusedError
from simdeck.standins.carla.geometry import Pose, checked
from simdeck.standins.carla.protocol.wire import IMAGE_HEADER, Stream
from simdeck.standins.carla.rendering import raster
from simdeck.standins.carla.rendering.meshes import Scenery, Tag, ink
from simdeck.standins.carla.rendering.weather import Lighting
from simdeck.standins.carla.simulation.actors import Actor, Description
from simdeck.standins.carla.simulation.blueprints import CAMERAS
from simdeck.standins.carla.towns.ground import GRASS

_LARGEST_SIDE = 4096
_PLAIN_INK = ink(Tag.TERRAIN, GRASS)
_ROUNDING_S = 1e-6


class Camera(Actor):
    """A camera sensor and its image buffers."""

    def __init__(self, actor_id: int, description: Description, pose: Pose) -> None:
        super().__init__(actor_id, description, pose)
        self.stream = CAMERAS[description.blueprint.id]
        value = description.value
        self._width, self._height = int(value("image_size_x")), int(value("image_size_y"))
        self._fov_deg, self._period_s = checked(float(value("fov")), float(value("sensor_tick")))
        if not (0 < self._width <= _LARGEST_SIDE and 0 < self._height <= _LARGEST_SIDE):
            raise RefusedError(f"an image's sides are 1 to {_LARGEST_SIDE}, not {self._width}x{self._height}")
        if not 0 < self._fov_deg < 180:
            raise RefusedError(f"fov is between 0 and 180 degrees, not {self._fov_deg:g}")
        self._focal = self._width / 2 / tan(radians(self._fov_deg) / 2)
        self._inks = np.empty((self._height, self._width), np.uint32)
        self._nearness = np.empty((self._height, self._width), np.float32)
        self._wait_s = 0.0

    def due(self, step_s: float) -> bool:
        """Let time pass, and say whether `sensor_tick` allows a picture now."""
        ready = self._wait_s <= _ROUNDING_S
        self._wait_s = max(self._wait_s + ready * self._period_s - step_s, -step_s)
        return ready

    def capture(self, pose: Pose, layers: Iterable[Scenery], plain_z: float, lighting: Lighting) -> bytes:
        inks, nearness = self._inks, self._nearness
        axes = pose.axes()
        raster.clear(inks, nearness, self._plain(axes, pose.z - plain_z), _PLAIN_INK)
        projection = self._projection(axes)
        for layer in layers:
            raster.draw(inks, nearness, projection, pose[:3], *layer)
        if self.stream == Stream.RGB:
            raster.encode_colour(inks, nearness, *lighting)
        elif self.stream == Stream.DEPTH:
            raster.encode_depth(inks, nearness)
        else:
            raster.encode_tags(inks)
        return IMAGE_HEADER.pack(self._width, self._height, self._fov_deg) + inks.data

    def _projection(self, axes: Axes) -> Axes:
        (fx, fy, fz), (rx, ry, rz), (ux, uy, uz) = axes
        focal, column, row = self._focal, (self._width - 1) / 2, (self._height - 1) / 2
        return (
            (column * fx + focal * rx, column * fy + focal * ry, column * fz + focal * rz),
            (row * fx - focal * ux, row * fy - focal * uy, row * fz - focal * uz),
            (fx, fy, fz),
        )

    def _plain(self, axes: Axes, height_m: float) -> Vector:
        if height_m <= 0:
            return 0.0, 0.0, 0.0
        forward, right, up = axes
        per_column, per_row = -right[2] / self._focal / height_m, up[2] / self._focal / height_m
        to_centre = per_column * (self._width - 1) / 2 + per_row * (self._height - 1) / 2
        return per_column, per_row, -forward[2] / height_m - to_centre
