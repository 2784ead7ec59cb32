"""The size of the observation, and the lidar's noise, which is the same on both engines."""

import math

import numpy as np
from numpy.typing import NDArray

from simdeck.envs.metadrive.continuous.options import SteeringOptions
from simdeck.envs.metadrive.physics.bodies import Row
from simdeck.envs.metadrive.splitmix import uniform
from simdeck.kernels import kernel

Observation = NDArray[np.float32]

# What MetaDrive divides by, to bring each quantity between 0 and 1.
ROAD_SCALE_M, LANE_SCALE_M, CHECKPOINT_M = 18.0, 4.5, 50.0
RADIUS_SCALE_M, TURN_SCALE_RAD = 60.0, math.radians(135)

_MOTION, CHECKPOINTS = 6, 10


def observation_size(options: SteeringOptions) -> int:
    car = options.vehicle_config
    state = 2 * options.random_agent_model + (car.side_detector.rays or 2) + _MOTION
    others = car.lidar.num_others * (8 if car.lidar.add_others_navi else 4)
    return state + (car.lane_line_detector.rays or 1) + CHECKPOINTS + others + car.lidar.rays


@kernel
def add_noise(ranges: Observation, ego: Row, gaussian_noise: float, dropout_prob: float) -> None:
    """Blur and drop the lidar's ranges in place. MetaDrive's own noise would not follow a seed."""
    for ray in range(len(ranges)):
        if gaussian_noise > 0:
            normal = math.sqrt(-2 * math.log(1 - uniform(ego))) * math.cos(math.tau * uniform(ego))
            ranges[ray] = min(max(ranges[ray] + gaussian_noise * normal, 0.0), 1.0)
        if dropout_prob > 0 and uniform(ego) < dropout_prob:
            ranges[ray] = 0.0
