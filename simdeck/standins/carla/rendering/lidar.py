"""A rotating lidar that casts its rays at the triangles that the cameras draw."""

from collections.abc import Iterable
from math import sqrt

import numpy as np

from simdeck.driving.physics.vectors import Axes, Vector, cross, dot, to_local
from simdeck.kernels import kernel
from simdeck.standins.carla import RefusedError
from simdeck.standins.carla.geometry import Pose, checked
from simdeck.standins.carla.rendering.meshes import Floats, Scenery, Triangles
from simdeck.standins.carla.rendering.raster import project, turned
from simdeck.standins.carla.simulation.actors import Actor, Description

_MAX_CHANNELS, _MAX_RAYS_PER_TICK = 1024, 1 << 20


class Lidar(Actor):
    """Scans the angle that it turns through in a tick, and encodes the returns as CARLA does."""

    def __init__(self, actor_id: int, description: Description, pose: Pose) -> None:
        super().__init__(actor_id, description, pose)
        names = [name for name in description.attributes if name != "role_name"]
        self._set = dict(
            zip(names, checked(*(float(description.value(name)) for name in names)), strict=True)
        )
        self._channels = int(self._set["channels"])
        if not 0 < self._channels <= _MAX_CHANNELS:
            raise RefusedError(f"a lidar has 1 to {_MAX_CHANNELS} channels, not {self._channels}")
        for name in ("range", "horizontal_fov", "dropoff_intensity_limit"):
            if self._set[name] <= 0:
                raise RefusedError(f"{name} must be above 0")
        self._elevations = np.radians(
            np.linspace(self._set["upper_fov"], self._set["lower_fov"], self._channels)
        )
        self._angle_deg = 0.0
        self._rng = np.random.default_rng(abs(int(self._set["noise_seed"])))

    def scan(self, pose: Pose, layers: Iterable[Scenery], plain_z: float, step_s: float) -> bytes:
        rays = min(max(self._set["points_per_second"] * step_s, 0), _MAX_RAYS_PER_TICK)
        columns, fov = round(rays / self._channels), self._set["horizontal_fov"]
        sweep_deg = self._set["rotation_frequency"] * fov * step_s
        angles_deg = (self._angle_deg + np.linspace(0, sweep_deg, columns, endpoint=False)) % fov - fov / 2
        self._angle_deg = round(self._angle_deg + sweep_deg, 3) % fov
        azimuths, up = np.radians(angles_deg)[:, None], self._elevations
        parts = np.cos(azimuths) * np.cos(up), np.sin(azimuths) * np.cos(up), np.sin(up)
        directions = np.stack(np.broadcast_arrays(*parts), axis=2)
        axes = pose.axes()
        descent = np.maximum(-directions @ np.array(axes)[:, 2], 1e-9)
        distances = (pose.z - plain_z if pose.z > plain_z else np.inf) / descent
        for layer in layers:
            cast_rays(distances, directions, axes, pose[:3], self._set["range"], *layer)
        return self._encode(distances.T, directions.transpose(1, 0, 2))

    def _encode(self, distances: Floats, directions: Floats) -> bytes:
        """The header is the angle, the channels and each one's count. Points are x, y, z and intensity."""
        within = distances <= self._set["range"]
        distances = np.where(within, distances, 0.0)
        intensity = np.exp(-self._set["atmosphere_attenuation_rate"] * distances)
        faintness = np.maximum(1 - intensity / self._set["dropoff_intensity_limit"], 0)
        survival = (1 - self._set["dropoff_general_rate"]) * (
            1 - self._set["dropoff_zero_intensity"] * faintness
        )
        kept = within & (self._rng.random(distances.shape) < survival)
        ranges = distances[kept] + self._set["noise_stddev"] * self._rng.standard_normal(kept.sum())
        points = np.column_stack([directions[kept] * ranges[:, None], intensity[kept]])
        counts = np.array([self._channels, *kept.sum(axis=1)], "<u4")
        parts = np.array(np.radians(self._angle_deg), "<f4"), counts, points.astype("<f4")
        return b"".join(part.tobytes() for part in parts)


@kernel
def _hit(distances: Floats, directions: Floats, a: Vector, b: Vector, c: Vector) -> None:
    """Shorten the rays that meet a triangle. A column's rays share a vertical plane, which most miss."""
    volume = dot(a, cross(b, c))
    if volume < 0:
        b, c, volume = c, b, -volume
    p, q, r = cross(b, c), cross(c, a), cross(a, b)
    for column in range(directions.shape[0]):
        x = directions[column, directions.shape[1] // 2, 0]
        y = directions[column, directions.shape[1] // 2, 1]
        sides = x * a[1] - y * a[0], x * b[1] - y * b[0], x * c[1] - y * c[0]
        if min(sides[0], sides[1], sides[2]) > 0 or max(sides[0], sides[1], sides[2]) < 0:
            continue
        for channel in range(directions.shape[1]):
            ray = (
                directions[column, channel, 0],
                directions[column, channel, 1],
                directions[column, channel, 2],
            )
            u, v, w = dot(ray, p), dot(ray, q), dot(ray, r)
            if min(u, v, w) >= 0 and 0 < volume < distances[column, channel] * (u + v + w):
                distances[column, channel] = volume / (u + v + w)


@kernel
def cast_rays(
    distances: Floats,
    directions: Floats,
    axes: Axes,
    eye: Vector,
    range_m: float,
    triangles: Triangles,
    pieces: Triangles,
) -> None:
    """Shorten each ray's distance to the nearest triangle of the pieces in range."""
    for piece in pieces:
        centre = (piece.x - eye[0], piece.y - eye[1], piece.z - eye[2])
        if sqrt(dot(centre, centre)) > range_m + piece.radius_m:
            continue
        own_axes, origin = turned(axes, piece), to_local(axes, centre)
        for index in range(piece.first, piece.last):
            corners = triangles[index].corners
            a, b = project(own_axes, origin, corners[0]), project(own_axes, origin, corners[1])
            _hit(distances, directions, a, b, project(own_axes, origin, corners[2]))
