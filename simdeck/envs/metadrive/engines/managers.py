"""Subclasses of MetaDrive's managers that mend its bugs on the real engine."""

from collections.abc import Callable, Iterator
from typing import Any

from metadrive.component.buildings.tollgate_building import TollGateBuilding
from metadrive.component.vehicle.base_vehicle import BaseVehicle
from metadrive.envs.marl_envs.marl_parking_lot import ParkingLotSpawnManager
from metadrive.manager.base_manager import BaseManager
from metadrive.manager.pg_map_manager import PGMapManager
from metadrive.manager.traffic_manager import PGTrafficManager, TrafficMode
from metadrive.policy.idm_policy import IDMPolicy

from simdeck.driving.physics.bodies import Body
from simdeck.driving.physics.models import TOP_SPEED_KMH
from simdeck.driving.physics.room import has_room, remove_if_crowded
from simdeck.envs.metadrive.engines.scene import bodies_of
from simdeck.envs.metadrive.maps.from_metadrive import ProceduralMap


class MapManager(PGMapManager):  # type: ignore[misc]
    """Lays a `ProceduralMap` where MetaDrive would lay its own."""

    def __init__(self, mend_ramps: bool) -> None:
        super().__init__()
        self._mend_ramps = mend_ramps

    def spawn_object(self, object_class: Any, **keywords: Any) -> Any:
        return super().spawn_object(ProceduralMap, mend_ramps=self._mend_ramps, **keywords)


class TrafficManager(PGTrafficManager):  # type: ignore[misc]
    """MetaDrive's traffic, but no car is put where there is no room for it."""

    _traffic_vehicles: list[Any]

    def reset(self) -> None:
        super().reset()
        fixed, obstacles, traffic = self._scene()
        objects = [*fixed, *obstacles, *traffic]
        bodies = bodies_of(objects)
        for number in reversed(range(len(fixed), len(objects))):  # Of two, the later one goes.
            if not remove_if_crowded(bodies, number):
                continue
            if objects[number] in obstacles:
                self.engine.object_manager.clear_objects([objects[number].id])
            else:
                self._remove(objects[number])

    def after_step(self) -> dict[str, Any]:
        if self.mode == TrafficMode.Trigger:
            return dict(super().after_step())
        for car in self.traffic_vehicles:
            car.after_step()
        for car in self.traffic_vehicles:
            if not car.on_lane:
                self._try_to_re_enter(car)
        return {}

    def _try_to_re_enter(self, car: Any) -> None:
        """If the place that it draws is taken, the car drives on and draws again in the next step."""
        lane = self.respawn_lanes[self.np_random.randint(0, len(self.respawn_lanes))]
        along_m = self.np_random.rand() * lane.length / 2
        object_seed, driver_seed = self.engine.generate_seed(), self.generate_seed()
        scene = [each for group in self._scene() for each in group]
        x, y = lane.position(along_m, 0)
        bodies = bodies_of(scene)
        if not has_room(bodies, scene.index(car), float(x), float(y), float(lane.heading_theta_at(along_m))):
            return
        self._remove(car)
        place = {"spawn_lane_index": lane.index, "spawn_longitude": along_m}
        entering = self.spawn_object(type(car), vehicle_config=place, random_seed=object_seed)
        self.add_policy(entering.id, IDMPolicy, entering, driver_seed)
        self._traffic_vehicles.append(entering)

    def _scene(self) -> tuple[list[Any], list[Any], list[Any]]:
        """The agents' cars with the toll booths, the accidents' objects, and the traffic."""
        accidents = self.engine.managers.get("object_manager")
        obstacles = list(accidents.spawned_objects.values()) if accidents else []
        traffic = list(self.spawned_objects.values())
        solid = self.engine.get_objects(lambda each: isinstance(each, BaseVehicle | TollGateBuilding))
        return [each for each in solid.values() if each not in obstacles + traffic], obstacles, traffic

    def _remove(self, car: Any) -> None:
        self._traffic_vehicles = [each for each in self._traffic_vehicles if each is not car]
        for block in self.block_triggered_vehicles:
            block.vehicles[:] = [name for name in block.vehicles if name != car.name]
        self.clear_objects([car.id])


class ReverseLimiter(BaseManager):  # type: ignore[misc]
    """Cuts an agent's engine at top speed in reverse, as MetaDrive does only forwards."""

    PRIORITY = 11  # After the agents have taken their actions.

    def before_step(self) -> dict[str, Any]:
        for car in self.engine.agents.values():
            if car.throttle_brake < 0 and 3.6 * car.velocity.dot(car.heading) < -TOP_SPEED_KMH:
                for wheel in range(len(car.wheels)):
                    car.system.applyEngineForce(0.0, wheel)
        return {}


class ThrottleLimiter(BaseManager):  # type: ignore[misc]
    """Lowers the throttle that the traffic's drivers have chosen, as for a light."""

    PRIORITY = 11  # After the traffic has acted.

    def __init__(self, most_throttle: Callable[[Body], float]) -> None:
        super().__init__()
        self._most_throttle = most_throttle

    def before_step(self) -> dict[str, Any]:
        cars = self.engine.traffic_manager.traffic_vehicles
        for car, body in zip(cars, bodies_of(cars) if cars else (), strict=True):
            car.set_throttle_brake(min(car.throttle_brake, self._most_throttle(body)))
        return {}


class ParkingManager(ParkingLotSpawnManager):  # type: ignore[misc]
    """Draws parking spaces in order of their names. MetaDrive's order follows `PYTHONHASHSEED`."""

    def get_parking_space(self, vehicle_id: str) -> Any:
        self.parking_space_available: set[Any] = _SortedRoads(self.parking_space_available)
        return super().get_parking_space(vehicle_id)


class _SortedRoads(set[Any]):
    """A set of roads that is listed in order of their nodes' names."""

    def __iter__(self) -> Iterator[Any]:
        return iter(sorted(super().__iter__(), key=lambda road: road.to_json()))
