"""One episode in the world: it is set up, then advanced one tick at a time."""

import math
from collections.abc import Mapping
from functools import partial
from types import SimpleNamespace
from typing import Any, get_args

import carla
import numpy as np

from simdeck.driving.scene import Scene, Search
from simdeck.driving.score import GRACE_S, SECONDS_PER_M
from simdeck.envs.carla.actions import FULL_BRAKE
from simdeck.envs.carla.actor_options import ActorSpec
from simdeck.envs.carla.driving.right_of_way import Traffic
from simdeck.envs.carla.driving.road_graph import heading_of
from simdeck.envs.carla.options import CarlaOptions
from simdeck.envs.carla.scenarios.model import Scenario, WeatherParameter
from simdeck.envs.carla.sensors.base import ClientSensor, ServerSensor, make_sensor
from simdeck.envs.carla.server.session import Session
from simdeck.envs.carla.world.actors import Actor, Mover, Vehicle, drive, engage_first_gear
from simdeck.envs.carla.world.background import Background
from simdeck.envs.carla.world.spawn import Spawner
from simdeck.errors import ConfigError

_AT_REST_M_S, _REST_S, _LONGEST_SETTLING_S = 0.05, 0.15, 3.0
_CORL_PACE_M_S = 10 / 3.6
_CORL_GRACE_S = 10.0


class Episode:
    """One episode's actors in the world. Building it spawns them, and `advance` plays one tick."""

    def __init__(
        self,
        session: Session,
        options: CarlaOptions,
        specs: Mapping[str, ActorSpec],
        scenario: Scenario,
        weather: str,
        rng: np.random.Generator,
    ) -> None:
        self._session, self._options = session, options
        sensors = {
            name: {key: make_sensor(each) for key, each in specs[name].all_sensors.items()}
            for name in scenario.actors
            if specs[name].is_watched(options.render_mode)
        }
        on_server = [
            each for own in sensors.values() for each in own.values() if isinstance(each, ServerSensor)
        ]
        session.clear(scenario.map, rendering=any(each.renders for each in on_server))
        session.world.set_weather(_weather(weather, scenario))
        self._traffic = Traffic()
        spawner = Spawner(session, scenario, self._traffic, options, rng)
        self.actors = spawner.actors(specs)
        self.places = spawner.places
        for name, own in sensors.items():
            self.actors[name].sensors = own
        self.active = list(self.actors.values())
        self._movers = [actor for actor in self.active if isinstance(actor, Mover)]
        self._background = Background(
            session, self._traffic, [actor.body.point for actor in self._movers], rng
        )
        self._background.add_cars(scenario.num_vehicles)
        self._background.add_walkers(scenario.num_pedestrians)
        time_limit_s = spawner.longest_trip_m / _CORL_PACE_M_S + _CORL_GRACE_S
        if scenario.rules == "leaderboard":
            time_limit_s = spawner.longest_trip_m * SECONDS_PER_M + GRACE_S
        self.max_steps = scenario.max_steps or math.ceil(time_limit_s / options.fixed_delta_seconds)
        self.step, self._time_s = 0, 0.0
        snapshot = self._settle(spawner)
        self._traffic.update(snapshot, 0.0)
        self._start_driving(spawner, rng)
        self._measure(snapshot.frame)
        session.start()

    def advance(self) -> None:
        """Apply every actor's `control` in one batch, tick once, and measure."""
        for actor in self.active:
            if actor.spec.driver == "autopilot" and isinstance(actor, Mover):
                actor.control = actor.now.autopilot_throttle, actor.now.autopilot_steer
        commands = [command for actor in self.actors.values() if (command := actor.command()) is not None]
        snapshot = self._session.advance(commands + self._background.commands())
        self.step += 1
        self._time_s += snapshot.delta_seconds
        self._traffic.update(snapshot, snapshot.delta_seconds)
        self._measure(snapshot.frame)

    def stop_finished(self) -> None:
        """Stop the actors whose episodes have ended."""
        for actor in [actor for actor in self.active if actor.terminated]:
            self.active.remove(actor)
            actor.finish()
            if self._session.manager is not None:
                self._session.manager.release(actor.owned_ids)
            if self._options.remove_finished and isinstance(actor, Mover):
                with self._session.paused():
                    self._session.destroy(actor.owned_ids)
                del self.actors[actor.spec.name]

    def decode_sensors(self) -> None:
        """Turn the step's measurements into observations. It makes no call to the server."""
        for name, actor in self.actors.items():
            scene = None
            for sensor in actor.sensors.values() if _is_present(actor) else ():
                if isinstance(sensor, ServerSensor):
                    sensor.value = sensor.decode(self._received[sensor])
                elif isinstance(sensor, ClientSensor):
                    scene = scene or self.scene(name)
                    sensor.value = sensor.observe(scene)

    def scene(self, name: str) -> Scene:
        """An actor's surroundings. Call it once in each step."""
        actor = self.actors[name]
        if not isinstance(actor, Mover):
            raise ConfigError(f"{name} does not move, so it can have no sensor that the client computes")
        return actor.scene(self._time_s)

    def whereabouts(self, name: str) -> tuple[Any, Search]:
        """An actor as a `RoadUser`, and the search for those around it."""
        actor = self.actors[name]
        if isinstance(actor, Mover):
            return actor.body, self._traffic.near
        now = actor.now
        place = SimpleNamespace(
            point=complex(now.x, now.y), heading=heading_of(now.yaw), z=now.z, speed_m_s=0
        )
        return place, self._traffic.near

    def _settle(self, spawner: Spawner) -> Any:
        """Let new actors come to rest, start the sensors, and return the first frame's snapshot."""
        session = self._session
        for actor in self.active:  # First, so that the cameras' exposure settles too.
            spawner.add_sensors(actor)
        vehicles = [actor.body for actor in self._movers if isinstance(actor, Vehicle)]
        vehicles += [body for body, _ in self._background.cars]
        brakes = [drive(body.id, FULL_BRAKE) for body in vehicles]
        self._wait_for_rest(session.advance(brakes))
        session.advance([engage_first_gear(body.id) for body in vehicles])
        session.warm_up()
        # After the warm-up, whose length varies, so that the lights always start alike.
        session.world.reset_all_traffic_lights()
        for actor in self._movers:
            actor.collisions.forget()
            actor.control = 0.0, 0.0
        return session.advance(brakes)

    def _wait_for_rest(self, snapshot: Any) -> None:
        """New actors drop onto the road, and bounce on their springs."""
        step_s, still_s = self._options.fixed_delta_seconds, 0.0
        for _ in range(math.ceil(_LONGEST_SETTLING_S / step_s)):
            states = [snapshot.find(body.id) for body in self._traffic.bodies]
            still = all(state is None or abs(state.get_velocity().z) < _AT_REST_M_S for state in states)
            if (still_s := still_s + step_s if still else 0.0) >= _REST_S:
                return
            snapshot = self._session.advance()

    def _start_driving(self, spawner: Spawner, rng: np.random.Generator) -> None:
        manager = self._session.manager
        if manager is not None:
            manager.seed(int(rng.integers(2**31)))
            for actor in self._movers:
                if isinstance(actor, Vehicle) and actor.spec.driver == "autopilot":
                    manager.drive(actor.body.actor)
                    manager.direct(actor.body.actor, actor.follower, self._session.town.heights)
                    actor.managed = True
        self._background.start_driving(partial(spawner.follower, background=True))

    def _measure(self, frame: int) -> None:
        for actor in self.active:
            actor.track()
        for car in self._background.driven_cars:
            car.follower.update()
        for actor in self.active:
            actor.measure(frame, self.step, self._time_s)
        if self._movers and all(mover.terminated for mover in self._movers):
            for actor in self.active:  # The lights have nobody left to direct.
                actor.terminated = True
        # Last, so that the measuring is done while the server renders.
        self._received = {
            sensor: sensor.wait_for(frame, self._session.timeout_s)
            for actor in self.actors.values()
            for sensor in actor.sensors.values()
            if isinstance(sensor, ServerSensor) and _is_present(actor)
        }


def _weather(name: str, scenario: Scenario) -> Any:
    preset, weather = getattr(carla.WeatherParameters, name), carla.WeatherParameters()
    changes = scenario.weather_parameters if name in scenario.weathers else {}
    for key in get_args(WeatherParameter):
        setattr(weather, key, changes.get(key, getattr(preset, key)))
    return weather


def _is_present(actor: Actor) -> bool:
    return not isinstance(actor, Mover) or actor.body.present
