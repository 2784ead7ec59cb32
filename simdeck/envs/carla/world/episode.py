"""One episode in the world: it is set up, then advanced one tick at a time."""

import math
from collections.abc import Mapping
from functools import partial
from typing import Any

import carla
import numpy as np

from simdeck.envs.carla.actions import FULL_BRAKE
from simdeck.envs.carla.driving.right_of_way import Traffic
from simdeck.envs.carla.options import CarlaOptions
from simdeck.envs.carla.scenarios.actor_specs import Role
from simdeck.envs.carla.scenarios.model import Scenario
from simdeck.envs.carla.server.session import Session
from simdeck.envs.carla.world.actors import Actor, Mover, Vehicle, drive
from simdeck.envs.carla.world.background import Crowd
from simdeck.envs.carla.world.spawn import Staging

_SETTLE_S = 0.5  # For new actors to drop onto the road.
_CORL_PACE_M_S = 10 / 3.6
_CORL_GRACE_S = 10.0


class Episode:
    def __init__(
        self,
        session: Session,
        options: CarlaOptions,
        roles: Mapping[str, Role],
        scenario: Scenario,
        weather: str,
        rng: np.random.Generator,
    ) -> None:
        self._session, self._options = session, options
        session.clear(scenario.map)
        session.world.set_weather(getattr(carla.WeatherParameters, weather))
        self._traffic = Traffic()
        staging = Staging(session, scenario, self._traffic, options, rng)
        self.actors = staging.actors(roles)
        self.active = list(self.actors.values())
        self._movers = [actor for actor in self.active if isinstance(actor, Mover)]
        self._crowd = Crowd(session, self._traffic, [actor.body.point for actor in self._movers], rng)
        self._crowd.add_cars(scenario.num_vehicles)
        self._crowd.add_walkers(scenario.num_pedestrians)
        time_limit_s = staging.longest_trip_m / _CORL_PACE_M_S + _CORL_GRACE_S
        self.max_steps = scenario.max_steps or math.ceil(time_limit_s / options.fixed_delta_seconds)
        self.step = 0
        snapshot = self._settle(staging)
        self._traffic.update(snapshot, 0.0)
        self._set_off(staging, rng)
        self._perceive(snapshot.frame)
        session.start()

    def advance(self) -> None:
        """Apply every actor's `control` in one batch, tick once, and measure."""
        for actor in self.active:
            if actor.role.driver == "autopilot" and isinstance(actor, Mover):
                actor.control = actor.now.autopilot_throttle, actor.now.autopilot_steer
        commands = [command for actor in self.actors.values() if (command := actor.command()) is not None]
        snapshot = self._session.advance(commands + self._crowd.commands())
        self.step += 1
        self._traffic.update(snapshot, snapshot.delta_seconds)
        self._perceive(snapshot.frame)

    def retire(self) -> None:
        """Stop the actors whose episodes have ended."""
        for actor in [actor for actor in self.active if actor.terminated]:
            self.active.remove(actor)
            actor.finish()
            if self._session.manager is not None:
                self._session.manager.release(actor.owned_ids)
            if self._options.remove_finished and isinstance(actor, Mover):
                with self._session.paused():
                    self._session.destroy(actor.owned_ids)
                del self.actors[actor.role.name]

    def _settle(self, staging: Staging) -> Any:
        """Bring all to rest and the sensors to life, and return the first frame's snapshot."""
        session = self._session
        brakes = [actor.command() for actor in self._movers]
        brakes += [drive(body.id, FULL_BRAKE) for body, _ in self._crowd.cars]
        session.advance(brakes)
        for _ in range(math.ceil(_SETTLE_S / self._options.fixed_delta_seconds)):
            session.advance()
        for actor in self.active:
            staging.add_sensors(actor, filming=self._options.render_mode is not None)
        session.warm_up()
        # After the warm-up, whose length varies, so that the lights always start alike.
        session.world.reset_all_traffic_lights()
        for actor in self._movers:
            actor.collisions.forget()
            actor.control = 0.0, 0.0
        return session.advance()

    def _set_off(self, staging: Staging, rng: np.random.Generator) -> None:
        manager = self._session.manager
        if manager is not None:
            manager.seed(int(rng.integers(2**31)))
            for actor in self._movers:
                if isinstance(actor, Vehicle) and actor.role.driver == "autopilot":
                    manager.drive(actor.body.actor)
                    manager.direct(actor.body.actor, actor.follower, self._session.town.heights)
                    actor.managed = True
        self._crowd.set_off(partial(staging.follower, background=True))

    def _perceive(self, frame: int) -> None:
        for actor in self.active:
            actor.track()
        for motorist in self._crowd.motorists:
            motorist.follower.update()
        for actor in self.active:
            actor.measure(frame, self.step)
        if self._movers and all(mover.terminated for mover in self._movers):
            for actor in self.active:  # The lights have nobody left to direct.
                actor.terminated = True
        # Last, so that the measuring is done while the server renders.
        for actor in self.actors.values():
            if actor.camera is not None and _is_present(actor):
                actor.camera.read(frame, self._session.timeout_s)


def _is_present(actor: Actor) -> bool:
    return not isinstance(actor, Mover) or actor.body.present
