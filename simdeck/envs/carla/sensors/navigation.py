"""The inertial measurement unit and the satellite receiver."""

import math
from typing import Any

import numpy as np
from gymnasium import spaces

from simdeck.envs.carla.sensors.base import ServerSensor

_IMU_LIMIT = 1000.0  # CARLA's accelerometer gives huge values in a crash.


class Imu(ServerSensor):
    """Acceleration with gravity in m/s² and turning in rad/s, each in x, y and z, and the compass in rad."""

    blueprint = "sensor.other.imu"
    space = spaces.Box(-_IMU_LIMIT, _IMU_LIMIT, (7,), np.float32)

    def decode(self, measurement: Any) -> Any:
        push, turn = measurement.accelerometer, measurement.gyroscope
        # Heading due south, the server's arc cosine can be given a number just below -1.
        compass = math.pi if math.isnan(measurement.compass) else measurement.compass
        values = np.array([push.x, push.y, push.z, turn.x, turn.y, turn.z, compass], np.float32)
        return values.clip(-_IMU_LIMIT, _IMU_LIMIT)


class Gnss(ServerSensor):
    """Latitude and longitude in degrees, and altitude in metres."""

    blueprint = "sensor.other.gnss"
    space = spaces.Box(np.array([-90, -360, -1e5]), np.array([90, 360, 1e5]), dtype=np.float64)

    def decode(self, measurement: Any) -> Any:
        return np.array([measurement.latitude, measurement.longitude, measurement.altitude])
