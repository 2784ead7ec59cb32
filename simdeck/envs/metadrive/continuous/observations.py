"""The entries of the observation, and the lidar's noise, which is the same on both engines."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from simdeck.core.entries import Entry, declare_entries
from simdeck.envs.metadrive.continuous.options import SteeringOptions, VehicleOptions
from simdeck.envs.metadrive.continuous.route_view import ROUTE_ENTRIES
from simdeck.kernels import kernel
from simdeck.splitmix import uniform

Observation = NDArray[np.float32]

# What MetaDrive divides by, to bring each quantity between 0 and 1.
ROAD_SCALE_M, LANE_SCALE_M, CHECKPOINT_M = 18.0, 4.5, 50.0
RADIUS_SCALE_M, TURN_SCALE_RAD = 60.0, math.radians(135)

_RAYS_AT_FULL_SCALE = 450  # Fewer get more weight each, so that a lidar counts the same at any size.
_SIGNED = 0.5  # What MetaDrive makes of 0, where a quantity has a sign.
_MOTION = (
    Entry("heading", _SIGNED, 0.08),
    Entry("speed", 0.3, 0.2),
    Entry("steering", _SIGNED, 1.0),
    Entry("last_steering", _SIGNED, 1.0),
    Entry("last_throttle", _SIGNED, 1.0),
    Entry("yaw_rate", 0.3, 1.0),
)
_CHECKPOINT = (
    Entry("ahead", 0.8, 0.25),
    Entry("left", _SIGNED, 0.15),
    Entry("radius", 0.2, 0.3),
    Entry("clockwise", _SIGNED, 0.5),
    Entry("turn", 0.6, 0.3),
)
_CHECKPOINTS = [each._replace(name=f"checkpoint{n}_{each.name}") for n in range(2) for each in _CHECKPOINT]
_OF_CAR = ("ahead", "left", "velocity_ahead", "velocity_left")
_OF_ITS_ROUTE = ("checkpoint0_ahead", "checkpoint0_left", "checkpoint1_ahead", "checkpoint1_left")


def observation_space(options: SteeringOptions, *, at_tollgate: bool = False) -> spaces.Box:
    """The space of the observation that the options choose, with its entries declared."""
    is_route = options.observation == "route"
    entries = (
        ROUTE_ENTRIES
        if is_route
        else lidar_entries(options.vehicle_config, () if at_tollgate else _CHECKPOINTS)
    )
    if options.random_agent_model and not is_route:
        entries = (Entry("length", 0.5, 0.1), Entry("width", 0.75, 0.1), *entries)
    if at_tollgate and not is_route:
        entries = (*entries, Entry("in_toll"), Entry("stayed_in_toll"))
    return declare_entries(spaces.Box(-1 if is_route else 0, 1, (len(entries),), np.float32), entries)


def lidar_entries(car: VehicleOptions, navigation: Sequence[Entry]) -> tuple[Entry, ...]:
    """MetaDrive's own observation. It squeezes what counts: 5 degrees of heading move it by 0.04."""
    margins = Entry("room_left", 0.3, 0.15), Entry("room_right", 0.3, 0.15)
    of_car = (*_OF_CAR, *_OF_ITS_ROUTE) if car.lidar.add_others_navi else _OF_CAR
    return (
        *(_rays("side", car.side_detector.rays, 0.3, 0.3) or margins),
        *_MOTION,
        *(_rays("lane_line", car.lane_line_detector.rays, 0.3, 0.3) or [Entry("lane_offset", _SIGNED, 0.25)]),
        *navigation,
        *(Entry(f"car{n}_{each}", _SIGNED, 0.12) for n in range(car.lidar.num_others) for each in of_car),
        *_rays("lidar", car.lidar.rays, 1.0, math.sqrt(car.lidar.rays / _RAYS_AT_FULL_SCALE)),
    )


def _rays(sensor: str, count: int, centre: float, scale: float) -> list[Entry]:
    return [Entry(f"{sensor}{ray}", centre, scale) for ray in range(count)]


@kernel
def add_noise(ranges: Observation, ego: Any, gaussian_noise: float, dropout_prob: float) -> None:
    """Blur and drop the lidar's ranges in place. MetaDrive's own noise would not follow a seed."""
    for ray in range(len(ranges)):
        if gaussian_noise > 0:
            normal = math.sqrt(-2 * math.log(1 - uniform(ego))) * math.cos(math.tau * uniform(ego))
            ranges[ray] = min(max(ranges[ray] + gaussian_noise * normal, 0.0), 1.0)
        if dropout_prob > 0 and uniform(ego) < dropout_prob:
            ranges[ray] = 0.0
