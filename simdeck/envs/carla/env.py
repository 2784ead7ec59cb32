"""`carla_multi`: several actors in one CARLA world, as a PettingZoo parallel env."""

import copy
import os
import warnings
import weakref
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from gymnasium import spaces
from gymnasium.error import ResetNeeded
from pettingzoo import ParallelEnv

from simdeck.backend import MultiAgentEnv
from simdeck.core import info_keys
from simdeck.core.checks import finite_number
from simdeck.driving.own_functions import OneCarFunctions
from simdeck.envs.carla.actions import actions_for, decode_all
from simdeck.envs.carla.actor_options import ActorSpec
from simdeck.envs.carla.keyboard import Keyboard
from simdeck.envs.carla.logs import EpisodeLog
from simdeck.envs.carla.macad import convert, unknown_keys
from simdeck.envs.carla.measurements import MeasurementsWithSurroundings
from simdeck.envs.carla.observations import observation_space, observe
from simdeck.envs.carla.options import CarlaOptions
from simdeck.envs.carla.record import RECORDS
from simdeck.envs.carla.render import Mosaic
from simdeck.envs.carla.rewards import REWARDS
from simdeck.envs.carla.scenarios.actor_specs import actor_specs, all_scenarios
from simdeck.envs.carla.scenarios.sampling import ScenarioSampler
from simdeck.envs.carla.sensors.base import Image, make_sensor
from simdeck.errors import ConfigError, SimulatorError
from simdeck.registry import WRAPPER_REGISTRY

if TYPE_CHECKING:
    from simdeck.driving.scene import Scene
    from simdeck.envs.carla.world.episode import Episode

ByAgent = dict[str, Any]


class CarlaMultiEnv(MultiAgentEnv):
    """Cars, bikes, pedestrians and traffic lights as agents. The server starts at the first `reset`.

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

    def __init__(self, options: CarlaOptions | Mapping[str, Any] | None = None, /, **keywords: Any) -> None:
        self.options = options = CarlaOptions.parse(options, **keywords)
        RECORDS["carla_multi"].engine(options.model_dump()).require()
        # This imports CARLA's client, which `require` has just looked for.
        from simdeck.envs.carla.server.supervisor import Supervisor

        self._specs, scenarios = actor_specs(options), all_scenarios(options)
        agents = {name: spec for name, spec in self._specs.items() if spec.is_agent}
        self._logging = any(spec.log_images or spec.log_measurements for spec in self._specs.values())
        if self._logging and options.log_dir is None:
            raise ConfigError("log_images and log_measurements need log_dir, which only `simdeck run` sets")
        self._own = {name: _own_functions(spec) for name, spec in agents.items()}
        self._actions = {name: actions_for(spec, options) for name, spec in agents.items()}
        self._sampler = ScenarioSampler(scenarios, options.scenario_order == "sequential")
        self._supervisor = Supervisor(options, {scenario.map for scenario in scenarios})
        sensors = {
            name: {key: make_sensor(each) for key, each in spec.all_sensors.items()}
            for name, spec in self._specs.items()
        }
        self._mosaic = Mosaic(sensors)
        fps = round(1 / options.fixed_delta_seconds, 9)
        by_keyboard = any(spec.driver == "keyboard" for spec in self._specs.values())
        self._keyboard = Keyboard(options.max_throttle, fps) if by_keyboard else None
        self._episode: Episode | None = None
        self._log: EpisodeLog | None = None
        self._closer: weakref.finalize[..., Any] | None = None
        self.metadata = {
            "name": "carla_multi",
            "render_modes": ["rgb_array"],
            "render_fps": int(fps) if fps.is_integer() else fps,
        }
        self.render_mode = options.render_mode
        self.possible_agents = list(agents)
        self.agents: list[str] = []
        self.observation_spaces = {
            name: self._own[name].observation_space(observation_space(spec, sensors[name]))
            for name, spec in agents.items()
        }
        self.action_spaces = {name: actions.space for name, actions in self._actions.items()}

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
        from simdeck.envs.carla.world.episode import Episode

        scenario, weather, episode_seed = self._sampler.sample(seed, options or {})
        self.agents, self._episode, self._log = [], None, None
        try:
            self._episode = episode = self._supervisor.set_up(
                lambda session: Episode(
                    session, self.options, self._specs, scenario, weather, np.random.default_rng(episode_seed)
                )
            )
        finally:
            self._close_at_exit()
        episode.decode_sensors()
        choice = {"scenario": str(scenario.name), "weather": weather}
        facts = {"map": scenario.map, "max_steps": episode.max_steps}
        if self._logging and self.options.log_dir:
            header = {"engine": self.options.engine, **choice, **facts}
            self._log = EpisodeLog(self.options.log_dir, seed, header)
            self._log.write(episode.active, 0, {})
        self.agents = [name for name in self.possible_agents if name in scenario.actors]
        infos = {
            name: episode.actors[name].now._asdict()
            | {info_keys.CHOICE: dict(choice), **facts, **episode.places[name]}
            for name in self.agents
        }
        observations = {name: observe(episode.actors[name]) for name in self.agents}
        for name, own in self._measured(episode, self.agents):
            observations[name] = own.after_reset(observations[name], infos[name])
        return observations, infos

    def step(self, actions: Mapping[str, Any]) -> tuple[ByAgent, ByAgent, ByAgent, ByAgent, ByAgent]:
        """Advance the world by one tick. An agent that is left out of `actions` keeps its last control.

        Raises:
            ValueError: If an action is not in its agent's space. The episode goes on.
            SimulatorError: If the server fails. The next `reset` starts a new one.
        """
        episode, agents = self._episode, self.agents
        if episode is None or not agents:
            raise ResetNeeded("there is no episode under way; call reset")
        actors = {name: episode.actors[name] for name in agents}
        for name, control in decode_all(actions, self._actions, agents).items():
            if actors[name].spec.driver == "agent":
                actors[name].control = control
        previous = {name: actor.now for name, actor in actors.items()}
        self.agents = []  # Until the step is through: after any error, only reset will do.
        if self._keyboard is not None:
            self._keyboard.drive(episode.active)
        self._supervisor.call(episode.advance)
        episode.decode_sensors()
        rewards = {
            name: finite_number(reward(previous[name], actor.now), f"the reward of {name}")
            if (reward := REWARDS.get(actor.spec.reward))
            else 0.0
            for name, actor in actors.items()
        }
        out_of_time = episode.step >= episode.max_steps
        observations = {name: observe(actor) for name, actor in actors.items()}
        terminated = {name: actor.terminated for name, actor in actors.items()}
        truncated = {name: out_of_time and not ended for name, ended in terminated.items()}
        infos = {name: actor.now._asdict() for name, actor in actors.items()}
        for name, own in self._measured(episode, agents):
            observations[name], rewards[name] = own.after_step(observations[name], rewards[name], infos[name])
        if self._log is not None:
            self._log.write(episode.active, episode.step, rewards)
        self._supervisor.call(episode.stop_finished)
        self.agents = [] if out_of_time else [name for name in agents if not terminated[name]]
        return observations, rewards, terminated, truncated, infos

    def render(self) -> Image | None:
        """Every actor's view side by side, as an RGB image; None without `render_mode`."""
        if self.render_mode is None:
            return None
        if self._episode is None:
            raise ResetNeeded("there is nothing to render; call reset")
        return self._mosaic.draw(self._episode.actors)

    def close(self) -> None:
        """Stop a launched server, or restore an attached one. A later `reset` starts again."""
        self.agents, self._episode, self._log = [], None, None
        if self._closer is not None:
            self._closer()

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        if self._supervisor.session is not None:
            raise SimulatorError(
                "a running carla_multi cannot be copied, because its world is in the server; "
                "make another env from `env.options`, and repeat the seed and the actions"
            )
        twin = type(self)(self.options)
        twin._sampler = copy.deepcopy(self._sampler, memo)
        return twin

    def _measured(self, episode: "Episode", agents: list[str]) -> Iterator[tuple[str, OneCarFunctions]]:
        """The agents that have functions of the user's, once those have taken in the present."""
        for name in agents:
            if own := self._own[name]:
                own.measure(episode.actors[name].now._asdict(), *episode.whereabouts(name))
                yield name, own

    def _scene(self, agent: str) -> "Scene":
        assert self._episode is not None
        return self._episode.scene(agent)

    def _close_at_exit(self) -> None:
        # Finalizers run newest first, and this one must come before that of the server's process.
        if self._closer is not None:
            self._closer.detach()
        closing = ExitStack()
        closing.callback(self._supervisor.close)
        if self._keyboard is not None:
            closing.callback(self._keyboard.close)
        self._closer = weakref.finalize(self, closing.close)


def _own_functions(spec: ActorSpec) -> OneCarFunctions:
    reward = None if spec.reward in REWARDS else spec.reward
    return OneCarFunctions(
        MeasurementsWithSurroundings, reward=reward, cost=spec.cost, features=spec.features
    )
