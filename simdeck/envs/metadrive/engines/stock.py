"""One of MetaDrive's own envs as an engine, made to start any episode from a clean slate."""

import weakref
from collections.abc import Sequence
from contextlib import AbstractContextManager
from copy import deepcopy
from typing import Any, NoReturn, Self
from unittest.mock import patch

import numpy as np
from metadrive.engine.core.collision_callback import collision_callback
from metadrive.manager.base_manager import BaseManager
from metadrive.utils.config import Config
from panda3d.core import PythonCallbackObject

from simdeck.core.batch import Mask
from simdeck.driving.physics.bodies import Body
from simdeck.driving.simulator import Poses, write_poses
from simdeck.driving.surroundings import POSE_FIELDS
from simdeck.driving.world import CONTROLLED
from simdeck.envs.metadrive.continuous.observations import Observation, add_noise
from simdeck.envs.metadrive.continuous.options import RAY_SENSORS, CarOptions, VehicleOptions
from simdeck.envs.metadrive.engines.guard import release_engine, renew_physics, start_engine
from simdeck.envs.metadrive.engines.managers import ReverseLimiter
from simdeck.envs.metadrive.engines.scene import SOLID, bodies_of, role_of
from simdeck.errors import SimulatorError
from simdeck.kernels import Array, Table

_PLAIN = {bool, int, float, str, type(None), type}


class StockEnv:
    """Runs one of MetaDrive's envs, which is `stock`, on behalf of `owner`."""

    def __init__(
        self, owner: object, options: CarOptions, env_class: str | type, config: dict[str, Any]
    ) -> None:
        self._options, self._env_class, self._config = options, env_class, config
        self._seed = 0
        self._owner = weakref.ref(owner)
        self.stock: Any = None
        self._start()

    @property
    def bodies(self) -> Table[Body]:
        """A copy of the scene, with the controlled cars first."""
        return bodies_of(self._objects())

    @property
    def roles(self) -> Array:
        agents = list(self.stock.agents.values())
        return np.array(
            [CONTROLLED if each in agents else role_of(each) for each in self._objects()], np.int32
        )

    def poses(self, active: Mask) -> Poses:
        bodies = self.bodies
        poses = np.empty((1, len(bodies), len(POSE_FIELDS)))
        write_poses(bodies, poses[0])
        return poses, np.array([len(bodies)])

    def world(self, world: int) -> Self:
        return self

    def saved(self, world: int) -> NoReturn:
        self.__reduce__()

    def restore(self, world: int, saved: Any) -> NoReturn:
        self.__reduce__()

    def close(self) -> None:
        if self.stock is not None:
            self.stock = None
            release_engine()

    def __reduce__(self) -> NoReturn:
        raise SimulatorError(
            "an env on the metadrive engine cannot be copied or pickled, as MetaDrive runs once in a "
            "process; use engine: native, or make another env from the same config"
        )

    def _controlled(self) -> Sequence[Any]:
        """The vehicle of each agent, or None."""
        return [self.stock.agent]

    def _start(self) -> None:
        self.stock = start_engine(self._owner(), self._config, self._env_class)
        self._mend(self.stock.engine)
        self._stored_maps().clear()
        # Managers reset in order of priority, after the last scene has been cleared away.
        first_manager = BaseManager()
        first_manager.PRIORITY, first_manager.reset = -1, self._clean_slate
        self.stock.engine.register_manager("clean_slate", first_manager)

    def _mend(self, engine: Any) -> None:
        if self._options.mend_reverse and self._options.vehicle_config.enable_reverse:
            engine.register_manager("reverse_limiter", ReverseLimiter())

    def _stored_maps(self) -> Any:
        """The dict in which MetaDrive keeps its maps, by seed."""
        raise NotImplementedError

    def _objects(self) -> list[Any]:
        return self._with_others(self._controlled())

    def _with_others(self, first: Sequence[Any]) -> list[Any]:
        objects = self.stock.engine.get_objects(lambda each: isinstance(each, SOLID)).values()
        return [*first, *(each for each in objects if each not in first)]

    def _with_noise(self, stock_observation: Any, ego: Any, after_lidar: int = 0) -> Observation:
        observation, lidar = np.array(stock_observation, np.float32), self._options.vehicle_config.lidar
        if lidar.is_noisy:
            ranges = observation[-lidar.rays - after_lidar :][: lidar.rays]
            add_noise(ranges, ego, lidar.gaussian_noise, lidar.dropout_prob)
        return observation

    def _clean_slate(self) -> None:
        engine = self.stock.engine
        self._keep_recent_maps(self._stored_maps())
        # Within an episode MetaDrive may recycle its cars, and they would bring state into the next.
        for spares in engine._dying_objects.values():
            while spares:
                spares.pop().destroy()
        # The lidar keeps its search volumes in the static world from one episode to the next.
        detectors = [each.node() for each in engine.get_sensor("lidar").broad_detectors.values()]
        for detector in detectors:
            engine.physics_world.static_world.remove(detector)
        renew_physics(engine)
        for detector in detectors:
            engine.physics_world.static_world.attach(detector)
        engine.physics_world.dynamic_world.set_contact_added_callback(
            PythonCallbackObject(collision_callback)
        )

    def _keep_recent_maps(self, maps: dict[int, Any]) -> None:
        """Keep MetaDrive's maps in order of use. It builds the one whose entry is None."""
        maps[self._seed] = maps.pop(self._seed, None)
        while len(maps) > self._options.max_stored_maps:
            if (oldest := maps.pop(next(iter(maps)))) is not None:
                oldest.destroy()


def vehicle_config(car: VehicleOptions, casts_rays: bool = True) -> dict[str, Any]:
    """The ego and its sensors, as MetaDrive's config has them."""
    config = {
        name: {"num_lasers": getattr(car, name).rays * casts_rays, "distance": getattr(car, name).distance}
        for name in RAY_SENSORS
    }
    config["lidar"] |= car.lidar.model_dump(include={"num_others", "add_others_navi"})
    return config | car.model_dump(include={"vehicle_model", "enable_reverse"})


def quick_copies() -> AbstractContextManager[Any]:
    """While it lasts, MetaDrive makes a car in half the time."""
    return patch.object(Config, "__deepcopy__", _copy_config, create=True)


def _copy_config(config: Any, memo: dict[int, Any]) -> Any:
    """What `deepcopy` would make, without its work on plain values."""

    def copied(values: dict[str, Any]) -> dict[str, Any]:
        return {key: each if type(each) in _PLAIN else deepcopy(each, memo) for key, each in values.items()}

    twin, attributes = object.__new__(Config), vars(config).copy()
    entries = attributes.pop("_config")
    vars(twin).update(copied(attributes), _config=None if entries is None else copied(entries))
    return twin
