"""What the weather does to a colour image. It changes nothing else."""

from typing import NamedTuple

import numpy as np

from simdeck.driving.physics.vectors import Vector


class Lighting(NamedTuple):
    """The colours and the haze that a weather gives to RGB images."""

    sunlight: Vector
    sky: Vector
    haze_m: float
    road_gain: float


class Weather(NamedTuple):
    """The fields of carla.WeatherParameters, by default those of ClearNoon. Amounts are in percent."""

    cloudiness: float = 5.0
    precipitation: float = 0.0
    precipitation_deposits: float = 0.0
    wind_intensity: float = 10.0
    sun_azimuth_angle: float = -1.0
    sun_altitude_angle: float = 45.0
    fog_density: float = 2.0
    fog_distance: float = 0.75
    fog_falloff: float = 0.1
    wetness: float = 0.0
    scattering_intensity: float = 1.0
    mie_scattering_scale: float = 0.03
    rayleigh_scattering_scale: float = 0.0331
    dust_storm: float = 0.0

    def lighting(self) -> Lighting:
        amounts = (self.cloudiness, self.precipitation, self.fog_density, self.precipitation_deposits)
        cloud, rain, fog, puddles = (min(max(amount / 100, 0.0), 1.0) for amount in amounts)
        sunlight = _by_altitude(self.sun_altitude_angle, _SUNLIGHT) * (1 - 0.2 * cloud - 0.1 * rain)
        clear_sky = _by_altitude(self.sun_altitude_angle, _SKY)
        sky = clear_sky + max(cloud, fog) * ((0.9 - 0.2 * rain) * clear_sky.mean() - clear_sky)
        haze_m = 1 / (1 / 900 + rain / 120 + fog / 15)
        return Lighting(tuple(sunlight.tolist()), tuple(sky.tolist()), haze_m, 1 - 0.35 * puddles)


# Night, sunset and noon.
_ALTITUDES_DEG = (-10.0, 15.0, 45.0)
_SUNLIGHT = ((0.22, 0.24, 0.35), (0.95, 0.75, 0.6), (1.0, 1.0, 1.0))
_SKY = ((10.0, 14.0, 35.0), (240.0, 165.0, 115.0), (140.0, 190.0, 240.0))


def _by_altitude(altitude_deg: float, colours: tuple[Vector, ...]) -> np.ndarray:
    return np.array([np.interp(altitude_deg, _ALTITUDES_DEG, channel) for channel in np.transpose(colours)])
