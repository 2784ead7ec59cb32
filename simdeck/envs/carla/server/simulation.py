"""The simulation of the engines that have a server: its poses and lights fill the tables of one world."""

import math
import weakref
from collections.abc import Mapping
from typing import Any

import carla
import numpy as np

from simdeck.core.batch import Mask
from simdeck.driving.road_users import ABSENT, WALKER
from simdeck.envs.carla.options import CarlaOptions
from simdeck.envs.carla.scenarios.sampling import Draw
from simdeck.envs.carla.sensors.base import Sensor, ServerSensor
from simdeck.envs.carla.server.collisions import Collisions
from simdeck.envs.carla.server.commands import drive, engage_first_gear, walk
from simdeck.envs.carla.server.poses import take_poses
from simdeck.envs.carla.server.puppets import Puppets
from simdeck.envs.carla.server.session import Session
from simdeck.envs.carla.server.spawn import Body, Spawner
from simdeck.envs.carla.server.supervisor import Supervisor
from simdeck.envs.carla.world import step, tables
from simdeck.envs.carla.world.simulation import Simulation
from simdeck.envs.carla.world.stage import Stage, scenario_error
from simdeck.envs.carla.world.trips import collide
from simdeck.errors import SimulatorError

_AT_REST_M_S, _REST_S, _LONGEST_SETTLING_S = 0.05, 0.15, 3.0
_ONLY = np.ones(1, np.bool_)


class ServerSimulation(Simulation):
    """One world on a server, which starts with the first episode."""

    _session: Session

    def __init__(self, options: CarlaOptions) -> None:
        super().__init__(options, 1)
        self.supervisor = Supervisor(options)
        self.bodies: dict[int, Body] = {}
        """By row, the road users that the server moves."""
        self.received: dict[Sensor, Any] = {}
        self._closer: weakref.finalize[..., Any] | None = None

    def start(self, draws: Mapping[int, Draw], active: Mask) -> None:
        try:
            self.supervisor.set_up(lambda session: self._set_up(session, draws[0]))
        finally:
            # Finalizers run newest first, and this one must come before that of the server's process.
            if self._closer is not None:
                self._closer.detach()
            self._closer = weakref.finalize(self, self.supervisor.close)

    def step(self, active: Mask) -> None:
        self.supervisor.call(self._advance)

    def wait_for_sensors(self) -> None:
        self.supervisor.call(self._receive)

    def stop_finished(self) -> None:
        if any(self.episodes.worlds.trips["terminated"].flat):
            self.supervisor.call(self._stop_finished)

    def read(self, sensor: Sensor, world: int, row: int) -> Any:
        if isinstance(sensor, ServerSensor):
            return sensor.decode(self.received[sensor])
        return super().read(sensor, world, row)

    def saved(self, world: int) -> Any:
        if self.supervisor.session is not None:
            raise SimulatorError(
                "a running CARLA env cannot be copied, because its world is in the server; "
                "make another env from `env.options`, and repeat the seed and the actions"
            )

    def restore(self, world: int, saved: Any) -> None:
        """Only one that has no episode is ever saved."""

    def close(self) -> None:
        vars(self).pop("_session", None)
        self.bodies, self.received = {}, {}
        if self._closer is not None:
            self._closer()

    def _set_up(self, session: Session, draw: Draw) -> None:
        scenario, weather, seed = draw
        self._session, self.sensors[0] = session, self._new_sensors(scenario, reuse=False)
        sensors = [sensor for own in self.sensors[0].values() for sensor in own.values()]
        session.clear(scenario.map, any(isinstance(each, ServerSensor) and each.renders for each in sensors))
        session.set_weather(weather, scenario)
        Stage(self.episodes, 0, self.options, scenario, session.town).fill(seed)
        spawner = Spawner(session, self.episodes, seed)
        self.bodies = spawner.bodies
        for name in scenario.actors:
            if self.specs[name].moves:
                spawner.add_actor(self.specs[name])
            elif self.specs[name].type == "traffic_light":
                self._take_light(name)
        self._puppets = Puppets(session, self.episodes)
        spawner.add_background()
        self._add_sensors(spawner)  # First, so that the cameras' exposure settles too.
        snapshot = self._settle()
        self._take_in(snapshot)
        step.begin(self.episodes.worlds, 0)
        self._hand_to_manager(seed)
        self._measure(snapshot.frame, 0.0)
        self._receive()
        session.start()

    def _take_light(self, name: str) -> None:
        trip = self.episodes.worlds.trips[0, self.episodes.rows[name]]
        if (light := self._session.lights.all[trip["own_light"]]) is None:
            raise scenario_error(
                self.episodes.setups[0].scenario, name, "the server has no such traffic light"
            )
        if trip["holds_junction"]:
            self._session.lights.hold(light)

    def _add_sensors(self, spawner: Spawner) -> None:
        self._collisions: dict[int, Collisions] = {}
        self._owned_ids: dict[int, list[int]] = {}
        self._awaited: dict[int, list[ServerSensor]] = {}
        for name in self.episodes.setups[0].scenario.actors:
            spec, row = self.specs[name], self.episodes.rows[name]
            ids = self._owned_ids[row] = [self.bodies[row].id] if spec.moves else []
            if spec.moves and spec.collision_sensor:
                reader = self._collisions[row] = Collisions(self._session.is_generated)
                mount = carla.Transform(), self.bodies[row].actor
                ids.append(self._session.add_sensor("sensor.other.collision", reader, *mount))
            own = self.sensors[0].get(name, {}).values()
            self._awaited[row] = [sensor for sensor in own if isinstance(sensor, ServerSensor)]
            ids += [
                spawner.add_sensor(spec, each, self.options.fixed_delta_seconds)
                for each in self._awaited[row]
            ]

    def _settle(self) -> Any:
        """Let new actors come to rest, start the sensors, and return the first frame's snapshot."""
        session, kinds = self._session, self.episodes.worlds.users["kind"][0]
        vehicles = [body.id for row, body in self.bodies.items() if kinds[row] != WALKER]
        brakes = [drive(each, -1.0, 0.0) for each in vehicles]
        self._wait_for_rest(session.advance(brakes))
        session.advance([engage_first_gear(each) for each in vehicles])
        session.warm_up()
        # After the warm-up, whose length varies, so that the lights always start alike.
        session.world.reset_all_traffic_lights()
        for reader in self._collisions.values():
            reader.forget()
        return session.advance(brakes)

    def _wait_for_rest(self, snapshot: Any) -> None:
        """New actors drop onto the road, and bounce on their springs."""
        step_s, still_s = self.options.fixed_delta_seconds, 0.0
        for _ in range(math.ceil(_LONGEST_SETTLING_S / step_s)):
            states = [snapshot.find(body.id) for body in self.bodies.values()]
            still = all(state is None or abs(state.get_velocity().z) < _AT_REST_M_S for state in states)
            if (still_s := still_s + step_s if still else 0.0) >= _REST_S:
                return
            snapshot = self._session.advance()

    def _hand_to_manager(self, seed: int) -> None:
        manager, worlds = self._session.manager, self.episodes.worlds
        if manager is None:
            return
        manager.seed(seed % 2**31)
        for row, body in self.bodies.items():
            driver = worlds.drivers[0, row]
            if driver["role"] == tables.BACKGROUND:
                manager.drive(body.actor)
                driver["role"] = tables.NOBODY
            elif driver["role"] == tables.AUTOPILOT and worlds.users["kind"][0, row] != WALKER:
                manager.drive(body.actor)
                manager.direct(body.actor, self.episodes.route(0, row), driver["obeys_signals"])
                driver["role"] = tables.MANAGED

    def _advance(self) -> None:
        """Apply every control in one batch, tick once, and measure."""
        self.episodes.choose_controls(_ONLY)
        trips = self.episodes.worlds.trips
        for row, colour in enumerate(trips["wanted_colour"][0].tolist()):
            if colour:
                self._session.lights.show(trips["own_light"].item(0, row), colour)
        kinds = self.episodes.worlds.users["kind"][0].tolist()
        if stuck := [row for row in self.bodies if kinds[row] == ABSENT]:
            with self._session.paused():
                self._session.destroy([self.bodies.pop(row).id for row in stuck])
        snapshot = self._session.advance(self._commands(kinds))
        self._take_in(snapshot)
        # A fixed step comes back in 32 bits.
        step_s = self.options.fixed_delta_seconds if self.options.sync_server else snapshot.delta_seconds
        self._measure(snapshot.frame, step_s)

    def _commands(self, kinds: list[int]) -> list[Any]:
        worlds, commands = self.episodes.worlds, self._puppets.commands()
        drivers = worlds.drivers[0]
        roles, throttles = drivers["role"].tolist(), drivers["throttle"].tolist()
        steers = (drivers["steer"] + drivers["steer_push"]).tolist()
        for row, body in self.bodies.items():
            if kinds[row] == WALKER:
                commands.append(
                    walk(body.id, drivers["walk_m_s"].item(row), worlds.users["direction"].item(0, row))
                )
            elif roles[row] != tables.MANAGED and (roles[row] != tables.NOBODY or row < len(self.specs)):
                commands.append(drive(body.id, throttles[row], steers[row]))
        return commands

    def _take_in(self, snapshot: Any) -> None:
        """Fill in the tables. Unreal removes what falls off the map, and walkers that were hit."""
        worlds = self.episodes.worlds
        for row in take_poses(snapshot, self.bodies, worlds):
            worlds.users["kind"][0, row] = ABSENT
            del self.bodies[row]
        colours = self._session.lights.colours()
        worlds.colours[0, : len(colours)] = colours

    def _measure(self, frame: int, elapsed_s: float) -> None:
        worlds, self._frame = self.episodes.worlds, frame
        for row, reader in self._collisions.items():
            for other, kind in reader.update(frame):
                time_s = worlds.clocks["time_s"].item(0) + elapsed_s
                collide(worlds.trips[0, row], worlds.users[0, row], other, kind, time_s)
        if self._session.manager is not None:
            for row in np.flatnonzero(worlds.drivers["role"][0] == tables.MANAGED).tolist():
                if row in self.bodies:
                    applied, driver = self.bodies[row].actor.get_control(), worlds.drivers[0, row]
                    driver["throttle"], driver["steer"] = applied.throttle - applied.brake, applied.steer
        self.episodes.measure(_ONLY, elapsed_s)

    def _receive(self) -> None:
        moves = [spec.moves for spec in self.specs.values()]
        self.received = {
            sensor: sensor.wait_for(self._frame, self._session.timeout_s)
            for row, sensors in self._awaited.items()
            if row in self.bodies or not moves[row]
            for sensor in sensors
        }

    def _stop_finished(self) -> None:
        session, trips = self._session, self.episodes.worlds.trips[0]
        for row in np.flatnonzero(trips["terminated"] & ~trips["is_finished"]).tolist():
            if session.manager is not None:
                session.manager.release(self._owned_ids[row])
            if self.options.remove_finished and row in self.bodies:
                del self.bodies[row]
                with session.paused():
                    session.destroy(self._owned_ids[row])
