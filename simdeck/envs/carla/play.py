"""Plays episodes on the simulator, with what surrounds them: actions, the keyboard, logs and the picture."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.error import ResetNeeded

from simdeck.envs.carla import observations
from simdeck.envs.carla.keyboard import Keyboard
from simdeck.envs.carla.logs import EpisodeLog
from simdeck.envs.carla.options import CarlaOptions
from simdeck.envs.carla.render import Mosaic
from simdeck.envs.carla.scenarios.actor_specs import Role
from simdeck.envs.carla.scenarios.model import Scenario
from simdeck.envs.carla.server.supervisor import Simulator
from simdeck.envs.carla.world.actors import Actor
from simdeck.envs.carla.world.episode import Episode
from simdeck.envs.carla.world.sensors import Image


class Play:
    def __init__(self, options: CarlaOptions, roles: Mapping[str, Role], towns: set[str]) -> None:
        self._options, self._roles = options, roles
        self.simulator = Simulator(options, towns)
        self.actions = {name: observations.actions_for(role, options) for name, role in roles.items()}
        self._mosaic = Mosaic(roles.values())
        self._keyboard: Keyboard | None = None
        if any(role.driver == "keyboard" for role in roles.values()):
            self._keyboard = Keyboard(options.max_throttle, 1 / options.fixed_delta_seconds)
        self._episode: Episode | None = None
        self._log: EpisodeLog | None = None
        self.actors: dict[str, Actor] = {}

    def observation_space(self, name: str) -> spaces.Space[Any]:
        return observations.observation_space(self._roles[name])

    def observe(self, name: str) -> Any:
        return observations.observe(self.actors[name])

    def begin(
        self, scenario: Scenario, weather: str, rng: np.random.Generator, seed: int | None
    ) -> Callable[[str], dict[str, Any]]:
        """Set up an episode, and return a function that describes it for one actor."""
        self._forget()
        state = rng.bit_generator.state

        def set_up(session: Any) -> Episode:
            rng.bit_generator.state = state  # A second attempt makes the same episode.
            return Episode(session, self._options, self._roles, scenario, weather, rng)

        self._episode = episode = self.simulator.begin(set_up)
        self.actors = episode.actors
        choice = {"scenario": str(scenario.name), "weather": weather}
        facts = {"map": scenario.map, "max_steps": episode.max_steps}
        roles = [actor.role for actor in episode.active]
        if self._options.log_dir and any(role.log_images or role.log_measurements for role in roles):
            self._log = EpisodeLog(
                self._options.log_dir, seed, {"engine": self._options.engine, **choice, **facts}
            )
            self._log.write(episode.active, 0, {})

        def describe(name: str) -> dict[str, Any]:
            placement = scenario.actors[name]
            places = {
                "start": placement.start,
                "end": placement.start if placement.end is None else placement.end,
            }
            coordinates = {key: np.array(scenario.point(place)[:3], float) for key, place in places.items()}
            return {"choice": dict(choice), **facts, **coordinates}

        return describe

    def decode(self, actions: Mapping[str, Any], agents: Sequence[str]) -> dict[str, Any]:
        if not isinstance(actions, Mapping):
            raise ValueError(f"actions should be a mapping by agent, not {type(actions).__name__}")
        controls = {}
        for name, action in actions.items():
            if name not in agents:
                raise ValueError(f"{name!r} is not among the agents, which are now {', '.join(agents)}")
            try:
                controls[name] = self.actions[name].decode(action)
            except ValueError as error:
                raise ValueError(f"{action!r} is not an action of {name}: {error}") from None
        return controls

    def advance(self, controls: Mapping[str, Any]) -> bool:
        """Play one step, and say whether the time is up."""
        episode = self._episode
        assert episode is not None
        for name, control in controls.items():
            self.actors[name].control = control
        if self._keyboard is not None:
            for actor in episode.active:
                if actor.role.driver == "keyboard":
                    self._keyboard.drive(actor)
        try:
            episode.advance()
        except RuntimeError as error:
            raise self._lost(error) from None
        return episode.step >= episode.max_steps

    def conclude(self, rewards: Mapping[str, float]) -> None:
        """Log the step, and retire the actors that it finished."""
        episode = self._episode
        assert episode is not None
        if self._log is not None:
            self._log.write(episode.active, episode.step, rewards)
        try:
            episode.retire()
        except RuntimeError as error:
            raise self._lost(error) from None

    def picture(self) -> Image:
        if self._episode is None:
            raise ResetNeeded("there is nothing to render; call reset")
        return self._mosaic.draw(self.actors)

    def close(self) -> None:
        self._forget()
        if self._keyboard is not None:
            self._keyboard.close()
        self.simulator.close()

    def _lost(self, error: RuntimeError) -> Exception:
        self._forget()
        return self.simulator.failure(error)

    def _forget(self) -> None:
        self._episode, self._log, self.actors = None, None, {}
