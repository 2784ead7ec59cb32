"""The `metadrive` engine: the simulator's maps, vehicles and physics, without its managers' loops."""

from functools import cache
from types import SimpleNamespace
from typing import Any

from simdeck.driving.cache import RecentCache
from simdeck.driving.physics.models import Model
from simdeck.envs.metadrive.engines.fleet import BulletCar, Fleet
from simdeck.envs.metadrive.engines.guard import release_engine, renew_physics, start_engine
from simdeck.envs.metadrive.macro.episode import RoadMap
from simdeck.envs.metadrive.seeding import MapSpec


class MetaDriveEngine(Fleet):
    """MetaDrive's one engine, held until `close`."""

    def __init__(self) -> None:
        super().__init__()
        self._engine = engine = start_engine(self, {"vehicle_config": {"navigation_module": None}}).engine
        from simdeck.envs.metadrive.maps.from_metadrive import generate_network

        self._maps = RecentCache[MapSpec, RoadMap](lambda spec: RoadMap.of(generate_network(engine, spec)))
        self._object_ids: dict[BulletCar, str] = {}

    def load(self, spec: MapSpec) -> RoadMap:
        from simdeck.envs.metadrive.maps.from_metadrive import OBSTACLE_CLASSES

        engine = self._engine
        self._clear()
        road_map = self._maps(spec)
        renew_physics(engine)
        engine.terrain.reset([0, 0])
        self.physics = engine.physics_world.dynamic_world
        for kind, _, x, y, heading in road_map.network.obstacles:
            if kind != "car":
                self._spawn(OBSTACLE_CLASSES[kind], position=(x, y), heading_theta=heading, static=True)
        return road_map

    def add_car(self, model: Model) -> BulletCar:
        # Its own reset would set up navigation and a place, which the fleet sees to.
        car = self._spawn(_car_class(model.name), vehicle_config={}, _calling_reset=False)
        car.body.notify_collisions(False)  # Or each contact calls into Python.
        body = BulletCar(car.origin, car.body, car.system)
        self._object_ids[body] = car.id
        return body

    def remove_car(self, body: BulletCar) -> None:
        self._engine.clear_objects([self._object_ids.pop(body)])

    def close(self) -> None:
        self._clear()
        release_engine()

    def _spawn(self, object_class: Any, **keywords: Any) -> Any:
        return self._engine.spawn_object(object_class, random_seed=0, **keywords)

    def _clear(self) -> None:
        self._object_ids.clear()
        self.physics = None
        self._engine.clear_objects(list(self._engine.get_objects()))


class _UndrawnWheel:
    """Takes every setting but the 3D node. Posing those nodes would double the time of a physics frame."""

    def __init__(self, wheel: Any) -> None:
        self._wheel = wheel

    def __getattr__(self, name: str) -> Any:
        return (lambda node: None) if name == "setNode" else getattr(self._wheel, name)


@cache
def _car_class(model_name: str) -> type:
    """MetaDrive's vehicle of that name, with undrawn wheels."""
    from metadrive.component.vehicle.vehicle_type import vehicle_type

    class Car(vehicle_type[model_name]):  # type: ignore[misc]
        def _create_wheel(self) -> Any:
            vehicle: Any = self.system  # type: ignore[has-type]
            self.system = SimpleNamespace(createWheel=lambda: _UndrawnWheel(vehicle.createWheel()))
            wheels = super()._create_wheel()
            self.system = vehicle
            return wheels

    return Car
