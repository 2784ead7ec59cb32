"""`carla_multi`: several actors in one CARLA world, as a PettingZoo parallel env."""

import os
import warnings
import weakref
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from gymnasium import spaces
from gymnasium.error import ResetNeeded
from pettingzoo import ParallelEnv

from simdeck.backend import MultiAgentEnv
from simdeck.core import info_keys
from simdeck.core.member import BatchMember
from simdeck.envs.carla.actions import actions_for, decode_all
from simdeck.envs.carla.keyboard import Keyboard
from simdeck.envs.carla.logs import EpisodeLog
from simdeck.envs.carla.macad import convert, unknown_keys
from simdeck.envs.carla.observations import observation_space, observe
from simdeck.envs.carla.options import CarlaOptions
from simdeck.envs.carla.record import RECORDS
from simdeck.envs.carla.render import Mosaic
from simdeck.envs.carla.scenarios.actor_specs import actor_specs, all_scenarios
from simdeck.envs.carla.scenarios.sampling import Draw, ScenarioSampler
from simdeck.envs.carla.sensors.base import Image
from simdeck.errors import ConfigError
from simdeck.registry import WRAPPER_REGISTRY

if TYPE_CHECKING:
    from simdeck.envs.carla.batch import CarlaBatch
    from simdeck.envs.carla.world.actors import Episode

ByAgent = dict[str, Any]


class CarlaMultiEnv(BatchMember, MultiAgentEnv):
    """Cars, bikes, pedestrians and traffic lights as agents. A server starts at the first `reset`.

    Args:
        options: A `CarlaOptions` or a mapping of them.
        keywords: More options, which take precedence.

    Raises:
        ConfigError: If an option is wrong.
        UnavailableError: If CARLA's client is not installed.

    >>> env = CarlaMultiEnv(engine="standin", scenarios="DEMO_JUNCTION")
    >>> observations, infos = env.reset(seed=0)
    >>> observations, rewards, terminated, truncated, infos = env.step({agent: 3 for agent in env.agents})
    >>> observations["car1"].shape
    (84, 84, 3)
    >>> env.close()
    """

    _batch: "CarlaBatch"

    def __init__(self, options: CarlaOptions | Mapping[str, Any] | None = None, /, **keywords: Any) -> None:
        self.options = options = CarlaOptions.parse(options, **keywords)
        RECORDS["carla_multi"].engine(options.model_dump()).require()
        # This imports CARLA's client, which `require` has just looked for.
        from simdeck.envs.carla.own_functions import functions_of

        specs = actor_specs(options)
        agents = {name: spec for name, spec in specs.items() if spec.is_agent}
        self._logging = any(spec.log_images or spec.log_measurements for spec in specs.values())
        if self._logging and options.log_dir is None:
            raise ConfigError("log_images and log_measurements need log_dir, which only `simdeck run` sets")
        self.possible_agents = list(agents)
        self.functions = {name: functions_of(spec) for name, spec in agents.items()}
        self.actions = {name: actions_for(spec, options) for name, spec in agents.items()}
        self._sampler = ScenarioSampler(all_scenarios(options), options.scenario_order == "sequential")
        self._shown: Episode | None = None
        self._log: EpisodeLog | None = None
        sensors = self.batch_type([self]).simulation.blank_sensors
        self._mosaic = Mosaic(sensors)
        fps = round(1 / options.fixed_delta_seconds, 9)
        self._keyboard: Keyboard | None = None
        self.metadata = {
            "name": "carla_multi",
            "render_modes": ["rgb_array"],
            "render_fps": int(fps) if fps.is_integer() else fps,
        }
        self.render_mode = options.render_mode
        self.observation_spaces = {
            name: self.functions[name].observation_space(observation_space(spec, sensors[name]))
            for name, spec in agents.items()
        }
        self.action_spaces = {name: actions.space for name, actions in self.actions.items()}

    @staticmethod
    def batch_type(envs: list["CarlaMultiEnv"]) -> "CarlaBatch":
        """The batch of these envs. Its module needs CARLA's client."""
        from simdeck.envs.carla.batch import CarlaBatch

        return CarlaBatch(envs)

    @property
    def agents(self) -> list[str]:  # type: ignore[override]
        if not self._batch.is_running(self._position):
            return []
        actors = self._episode.actors
        return [
            name for name in self.possible_agents if name in actors and not actors[name].trip["terminated"]
        ]

    @classmethod
    def from_macad(cls, config: Mapping[str, Any], **options: Any) -> ParallelEnv[str, Any, Any]:
        """The env of a macad-gym config, in wrappers that scale and stack its images as macad-gym did.

        `options` are added to those of the config, as in `engine="attach"`. As in macad-gym, logs go to
        `CARLA_OUT` or `~/carla_out`, unless `log_dir` is given.
        """
        converted, _ = convert(config)
        if ignored := unknown_keys(config):
            warnings.warn(
                f"macad-gym ignores these keys, and so does simdeck: {'; '.join(ignored)}", stacklevel=2
            )
        own = {key: value for key, value in converted["env"].items() if key != "type"}
        env = cls(own | {"log_dir": os.environ.get("CARLA_OUT") or "~/carla_out"}, **options)
        for wrapper in converted.get("wrappers", ()):
            [(name, wrapper_options)] = wrapper.items()
            env = WRAPPER_REGISTRY.build(name, env, **wrapper_options)
        return env

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self.action_spaces[agent]

    def reset(
        self, seed: int | None = None, options: Mapping[str, Any] | None = None
    ) -> tuple[ByAgent, ByAgent]:
        """Start an episode, and the server if none runs.

        Args:
            seed: Fixes this and the later episodes' scenarios, weathers and traffic.
            options: May choose the `scenario`, by name or position, and the `weather`.

        Raises:
            ConfigError: If the scenario does not fit the town.
            SimulatorError: If the server does not start, or fails.
        """
        draw, self._log = self.draw_start(seed, options), None
        self._batch.start({self._position: draw}, self._own_place())
        episode, scenario = self._episode, draw.scenario
        episode.read_sensors()
        choice = {"scenario": str(scenario.name), "weather": draw.weather}
        facts = {"map": scenario.map, "max_steps": int(episode.clock["max_steps"])}
        if self._logging and self.options.log_dir:
            header = {"engine": self.options.engine, **choice, **facts}
            self._log = EpisodeLog(self.options.log_dir, seed, header)
            self._log.write(episode.active, 0, {})
        infos = self._infos([name for name in self.possible_agents if name in scenario.actors])
        observations = self._observe(infos)
        for name, info in infos.items():
            start, end = (np.array(place[:3], float) for place in episode.setup.places[name])
            info |= {info_keys.CHOICE: dict(choice), **facts, "start": start, "end": end}
        return observations, infos

    def draw_start(self, seed: int | None, options: Mapping[str, Any] | None) -> Draw:
        """Choose the next episode, from the arguments of `reset`."""
        return self._sampler.sample(seed, options or {})

    def step(self, actions: Mapping[str, Any]) -> tuple[ByAgent, ByAgent, ByAgent, ByAgent, ByAgent]:
        """Advance the world by one tick. An agent that is left out of `actions` keeps its last control.

        Raises:
            ValueError: If an action is not in its agent's space. The episode goes on.
            SimulatorError: If the server fails. The next `reset` starts a new one.
        """
        agents, batch = self.agents, self._batch
        if not agents:
            raise ResetNeeded("there is no episode under way; call reset")
        episode = self._episode
        for name, control in decode_all(actions, self.actions, agents).items():
            if episode.actors[name].spec.driver == "agent":
                episode.actors[name].apply(control)
        # Until the step is through: after any error, only reset will do.
        batch.running[self._position] = False
        self._read_keyboard(episode)
        batch.simulation.step(self._own_place())
        infos = self._infos(agents)
        trips = {name: episode.actors[name].trip for name in agents}
        batch.simulation.wait_for_sensors()
        episode.read_sensors()
        observations = self._observe(infos)
        rewards = {name: float(trip["reward"]) for name, trip in trips.items()}
        terminated = {name: bool(trip["terminated"]) for name, trip in trips.items()}
        truncated = {name: bool(trip["truncated"]) for name, trip in trips.items()}
        if self._log is not None:
            self._log.write(episode.active, int(episode.clock["step"]), rewards)
        batch.simulation.stop_finished()
        batch.running[self._position] = not any(truncated.values()) and not all(terminated.values())
        return observations, rewards, terminated, truncated, infos

    def render(self) -> Image | None:
        """Every actor's view side by side, as an RGB image; None without `render_mode`."""
        if self.render_mode is None:
            return None
        if not self._batch.has_scene[self._position]:
            raise ResetNeeded("there is nothing to render; call reset")
        self._episode.read_sensors(only_built_in=True)  # A batch's step does not.
        return self._mosaic.draw(self._episode.actors)

    def close(self) -> None:
        """Stop a launched server, or restore an attached one. A later `reset` starts again."""
        self._batch.has_scene[self._position] = self._batch.running[self._position] = False
        self._shown = self._log = None
        if self._keyboard is not None:
            self._keyboard.close()
        self._batch.simulation.close()

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"_shown": None, "_log": None, "_keyboard": None}

    @property
    def _episode(self) -> "Episode":
        """The actors of the present episode, in whichever batch it is now."""
        simulation, shown = self._batch.simulation, self._shown
        if (
            shown
            and shown.simulation is simulation
            and shown.setup is simulation.episodes.setups[self._position]
        ):
            return shown
        from simdeck.envs.carla.world.actors import Episode

        self._shown = Episode(simulation, self._position)
        return self._shown

    def _infos(self, agents: list[str]) -> ByAgent:
        actors, columns = self._episode.actors, self._batch.episodes.hazard_counts()
        counts = {key: column.item(self._position) for key, column in columns.items()}
        return {name: actors[name].info() | counts for name in agents}

    def _observe(self, infos: ByAgent) -> ByAgent:
        """The observations, once a user's functions have had their say. Their costs are added to `infos`."""
        episode, observations = self._episode, {}
        for name, info in infos.items():
            observations[name] = observe(episode.actors[name], info)
            if own := self._batch.functions.get(name):
                call = own.after_step if info["step"] else own.after_reset
                if (features := call(self._batch.episodes, self._own_place())) is not None:
                    observations[name] = self.functions[name].with_features(observations[name], features[0])
                info |= {key: column.item(self._position) for key, column in own.costs.items()}
        return observations

    def _read_keyboard(self, episode: "Episode") -> None:
        if episode.has_keyboard:
            if self._keyboard is None:
                self._keyboard = Keyboard(self.options.max_throttle, self.metadata["render_fps"])
                weakref.finalize(self, self._keyboard.close)
            self._keyboard.drive(episode.active)
