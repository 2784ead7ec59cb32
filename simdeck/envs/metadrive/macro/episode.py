"""One episode of the macro task, on either engine."""

from typing import Any

import numpy as np
from panda3d.core import TransformState

from simdeck.envs.metadrive.engines.base import World
from simdeck.envs.metadrive.macro.actions import CRUISE_KMH, EGO_GAINS, FRAMES_PER_STEP, Action, retarget
from simdeck.envs.metadrive.macro.options import MacroOptions, map_spec
from simdeck.envs.metadrive.maps.markings import lane_markings
from simdeck.envs.metadrive.maps.network import Line
from simdeck.envs.metadrive.measurements import Measurements
from simdeck.envs.metadrive.render import TopDownView
from simdeck.envs.metadrive.seeding import Choice
from simdeck.envs.metadrive.traffic import sensing
from simdeck.envs.metadrive.traffic.fleet import Fleet
from simdeck.envs.metadrive.traffic.spawn import Traffic, ego_car
from simdeck.envs.metadrive.traffic.tracking import EGO

_BRAKED_STEPS, _PUSH_M_S = 8, 6.5
_ARRIVAL_M = 5.0


class Episode:
    """Starts as DI-drive's does: traffic gets going while the ego waits, then the ego is pushed off."""

    def __init__(self, world: World, options: MacroOptions, choice: Choice) -> None:
        self._options = options
        self.network = network = world.load(map_spec(options, choice.map_seed))
        self._route = np.array(network.route)
        self._finish_m = network.route_length_m - _ARRIVAL_M
        self.markings = lane_markings(network)
        self._solid_lines = self.markings.segments[self.markings.kinds != Line.BROKEN]
        self._traffic = Traffic(options, network, choice.traffic_seed)
        self._cars_owed = 0
        ego = ego_car(options.vehicle_config, network, choice.map_seed)
        self.fleet = Fleet(world, network, [ego, *self._traffic.first_cars()])
        self.fleet.cars["target_kmh"][EGO] = CRUISE_KMH
        self.view = TopDownView(network, self.markings)

        self.view.remember(self.fleet.cars)
        for _ in range(_BRAKED_STEPS):
            for _ in range(FRAMES_PER_STEP):
                self.fleet.advance(options.physics_world_step_size, ego_braked=True)
            self._finish_step()
        self.fleet.push_ego(_PUSH_M_S)
        self.step(Action.IDLE)

    def step(self, action: int) -> None:
        """Run the step's frames, or those up to a crash, and leave the outcome in `now`."""
        fleet, lanes, roads = self.fleet, self.network.lanes, self.network.roads
        ego = fleet.cars[EGO]
        first_lane, lane_count = self._ego_road()
        place, ego["target_kmh"] = retarget(
            action, ego["lane"] - first_lane, lane_count, ego["target_lane"] - first_lane, ego["target_kmh"]
        )
        ego["target_lane"] = first_lane + place

        arrived = hit_vehicle = hit_object = False
        for _ in range(FRAMES_PER_STEP):
            fleet.advance(self._options.physics_world_step_size, ego_braked=False)
            arrived = arrived or (
                sensing.has_passed(self._finish_m, fleet.cars, lanes, roads) and self._on_route()
            )
            if not arrived:
                hit_vehicle, hit_object = fleet.ego_contacts()
                if hit_vehicle or hit_object:
                    break
        lane = lanes[ego["lane"]]
        self.now = Measurements(
            speed_kmh=float(ego["speed_kmh"]),
            distance_m=sensing.route_distance_m(ego, lanes, roads),
            lane=int(lane["place"]),
            lateral_m=float(ego["lateral_m"]),
            lane_width_m=float(lane["width_m"]),
            arrive_dest=arrived,
            out_of_road=not arrived and self._off_road(),
            crash_vehicle=hit_vehicle,
            crash_object=hit_object,
        )
        self._finish_step()

    def outlook(self) -> dict[str, Any]:
        """What a scripted driver needs besides the measurements."""
        cars, lanes, roads = self.fleet.cars, self.network.lanes, self.network.roads
        ego = cars[EGO]
        near = sensing.on_route_near_ego(cars, lanes, roads, self._route)
        near = near[np.argsort(near[:, 0], kind="stable")[: sensing.NEIGHBOUR_COUNT]]
        traffic = np.zeros((sensing.NEIGHBOUR_COUNT, 4), np.float32)
        traffic[:, 0] = sensing.NOBODY_M
        traffic[: len(near)] = near
        return {
            "target_lane": int(lanes["place"][ego["target_lane"]]),
            "target_speed_kmh": float(ego["target_kmh"]),
            "steering_trim": float(EGO_GAINS[1] * ego["heading_sum"] + EGO_GAINS[4] * ego["lateral_sum"]),
            "drift": float(ego["heading_error"]),
            "traffic": traffic,
            "road_ahead": sensing.road_ahead(ego, lanes, roads),
        }

    def _ego_road(self) -> tuple[int, int]:
        road = self.network.roads[self.network.lanes["road"][self.fleet.cars["lane"][EGO]]]
        return int(road["first_lane"]), int(road["lane_count"])

    def _on_route(self) -> bool:
        ego = self.fleet.cars[EGO]
        if abs(ego["lateral_m"]) <= self.network.lanes["width_m"][ego["lane"]] / 2:
            return True
        # A lane counts from a little way inside its left neighbour.
        return bool(ego["lateral_m"] < 0 and ego["lane"] > self._ego_road()[0])

    def _off_road(self) -> bool:
        """Judged where the step ends, as in DI-drive: brushing a line on the way is allowed."""
        ego = self.fleet.cars[EGO]
        if sensing.touches_line(ego, self._solid_lines):
            return True
        if self._on_route():
            return False
        return self._options.out_of_route_done or not sensing.on_any_lane(ego, self.network.lanes)

    def _finish_step(self) -> None:
        removed = self.fleet.remove_gone()
        if self._options.traffic_mode in ("respawn", "hybrid"):
            self._cars_owed += removed
            while self._cars_owed and (car := self._traffic.reentry(self.fleet.cars)):
                self.fleet.add([car])
                self._cars_owed -= 1
        self.view.remember(self.fleet.cars)
        # Panda3D keeps every pose until asked, which it does itself only while it draws.
        TransformState.garbage_collect()
