"""The inertial measurement unit and the satellite receiver. On `native` they have no noise."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np
from gymnasium import spaces
from scipy.spatial.transform import Rotation

from simdeck.core.batch import Mask
from simdeck.envs.carla.sensors.base import ServerSensor, WorldSensor
from simdeck.envs.carla.towns.geography import geography_terms
from simdeck.kernels import Array

if TYPE_CHECKING:
    from simdeck.envs.carla.world.episodes import Episodes

GRAVITY_M_S2 = 9.81
_IMU_LIMIT = 1000.0  # CARLA's accelerometer gives huge values in a crash.


class Imu(ServerSensor, WorldSensor):
    """Acceleration with gravity in m/s² and turning in rad/s, each in x, y and z, and the compass in rad."""

    blueprint = "sensor.other.imu"
    space = spaces.Box(-_IMU_LIMIT, _IMU_LIMIT, (7,), np.float32)

    def decode(self, measurement: Any) -> Any:
        push, turn = measurement.accelerometer, measurement.gyroscope
        # Heading due south, the server's arc cosine can be given a number just below -1.
        compass = math.pi if math.isnan(measurement.compass) else measurement.compass
        values = np.array([push.x, push.y, push.z, turn.x, turn.y, turn.z, compass], np.float32)
        return values.clip(-_IMU_LIMIT, _IMU_LIMIT)

    def fill(self, episodes: "Episodes", row: int, active: Mask, observations: Array) -> None:
        trips, options = episodes.worlds.trips[:, row], self.options
        mount = _axes(*(np.array([angle or 0.0]) for angle in (options.pitch, options.yaw, options.roll)))
        axes = mount @ _axes(trips["pitch"][active], trips["yaw"][active], trips["roll"][active])
        push = trips["acceleration"][active, None]
        push = axes[..., 0] * push.real - axes[..., 1] * push.imag + axes[..., 2] * GRAVITY_M_S2
        turn = axes[..., 2] * episodes.worlds.drivers["yaw_rate_rad_s"][active, row, None]
        compass = np.arctan2(axes[:, 0, 0], -axes[:, 0, 1]) % math.tau
        observations[active, :7] = np.column_stack([push, turn, compass]).clip(-_IMU_LIMIT, _IMU_LIMIT)


class Gnss(ServerSensor, WorldSensor):
    """Latitude and longitude in degrees, and altitude in metres."""

    blueprint = "sensor.other.gnss"
    space = spaces.Box(np.array([-90, -360, -1e5]), np.array([90, 360, 1e5]), dtype=np.float64)

    def decode(self, measurement: Any) -> Any:
        return np.array([measurement.latitude, measurement.longitude, measurement.altitude])

    def fill(self, episodes: "Episodes", row: int, active: Mask, observations: Array) -> None:
        trips, options = episodes.worlds.trips[:, row], self.options
        mount = np.array([options.x or 0.0, options.y or 0.0, options.z or 0.0])
        for graph, inside in episodes.by_town(active):
            shift = mount @ _axes(trips["pitch"][inside], trips["yaw"][inside], trips["roll"][inside])
            x, y, z = (trips[name][inside] + shift[:, axis] for axis, name in enumerate("xyz"))
            observations[inside, :3] = np.column_stack(
                [(geography_terms(x - 1j * y)[..., None] * graph.survey.geography).sum(axis=1), z]
            )


def _axes(pitch: Array, yaw: Array, roll: Array) -> Array:
    """For each of CARLA's rotations, the rows forward, right and up."""
    rotations = Rotation.from_euler("ZYX", np.column_stack([yaw, -pitch, -roll]), degrees=True)
    axes: Array = rotations.as_matrix().swapaxes(1, 2)
    return axes
