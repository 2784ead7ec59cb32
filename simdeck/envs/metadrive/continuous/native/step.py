"""The kernel that starts and steps worlds, in the order of MetaDrive's managers."""

import numpy as np
from numpy.typing import NDArray

from simdeck.envs.metadrive.continuous.native.rays import Directions
from simdeck.envs.metadrive.continuous.native.sensors import observe
from simdeck.envs.metadrive.continuous.native.stages import (
    judge_car,
    move_bodies,
    start_bodies,
    take_controls,
    wake_traffic,
)
from simdeck.envs.metadrive.continuous.observations import Observation
from simdeck.envs.metadrive.maps.network import Table
from simdeck.kernels import kernel


@kernel
def run_worlds(
    starting: bool,
    first_world: int,
    active: NDArray[np.bool_],
    controls: NDArray[np.float64],
    observations: Observation,
    settings: Table,
    rules: Table,
    rays: Directions,
    headers: Table,
    all_egos: Table,
    all_bodies: Table,
    all_cars: Table,
    all_spawns: Table,
    all_lanes: Table,
    all_roads: Table,
) -> None:
    """Step the active worlds from `first_world` on, or if `starting`, set them up from their spawns.

    `controls` and `observations` have a row for each controlled car of those worlds.
    """
    setting, agents = settings[0], all_egos.shape[1]
    for offset in range(len(active)):
        if not active[offset]:
            continue
        world = first_world + offset
        header, egos, roads = headers[world], all_egos[world], all_roads[world]
        bodies, cars = all_bodies[world, : header.body_count], all_cars[world, : header.body_count]
        spawns, lanes = all_spawns[world, : header.spawn_count], all_lanes[world, : header.lane_count]
        if starting:
            start_bodies(spawns, bodies, cars, lanes, roads)
        else:
            for number in range(agents):
                row = offset * agents + number
                cars[number].steering, cars[number].throttle = controls[row, 0], controls[row, 1]
                take_controls(egos[number], cars[number], bodies[number], setting)
                wake_traffic(lanes[cars[number].lane].road, spawns, cars)
            move_bodies(header, setting, spawns, bodies, cars, lanes, roads)
        for number in range(agents):
            ego, observation = egos[number], observations[offset * agents + number]
            judge_car(ego, number, bodies, cars, lanes, roads, rules[0])
            observe(ego, number, bodies, cars, lanes, roads, setting, rays, observation)
