"""`carla_multi`: several actors in one CARLA world, as a PettingZoo parallel env."""

import weakref
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from gymnasium import spaces
from gymnasium.error import ResetNeeded
from pettingzoo import ParallelEnv

from simdeck.backend import load_reward
from simdeck.envs.carla.macad import convert
from simdeck.envs.carla.options import CarlaOptions
from simdeck.envs.carla.record import RECORDS
from simdeck.envs.carla.rewards import REWARDS
from simdeck.envs.carla.scenarios.actor_specs import cast, playlist
from simdeck.envs.carla.scenarios.sampling import Chooser
from simdeck.errors import ConfigError
from simdeck.registry import WRAPPER_REGISTRY

if TYPE_CHECKING:
    from simdeck.envs.carla.world.sensors import Image

ByAgent = dict[str, Any]


class CarlaMultiEnv(ParallelEnv[str, Any, Any]):
    """Cars, bikes, pedestrians and traffic lights as agents. The server starts at the first `reset`.

    >>> env = CarlaMultiEnv(engine="standin", scenarios="DEMO_JUNCTION")
    >>> observations, infos = env.reset(seed=0)
    >>> observations, rewards, terminated, truncated, infos = env.step({agent: 3 for agent in env.agents})
    >>> observations["car1"].shape
    (84, 84, 3)
    >>> env.close()
    """

    def __init__(self, options: CarlaOptions | Mapping[str, Any] | None = None, /, **keywords: Any) -> None:
        self.options = CarlaOptions.parse(options, **keywords)
        RECORDS["carla_multi"].engine(self.options.model_dump()).require()
        from simdeck.envs.carla.play import Play

        roles, scenarios = cast(self.options), playlist(self.options)
        agents = {name: role for name, role in roles.items() if role.driver == "agent"}
        if self.options.log_dir is None and any(r.log_images or r.log_measurements for r in roles.values()):
            raise ConfigError("log_images and log_measurements need log_dir, which only `simdeck run` sets")
        self._rewards = {
            name: REWARDS.get(role.reward) or load_reward(role.reward) for name, role in agents.items()
        }
        self._chooser = Chooser(scenarios, self.options.scenario_order == "sequential")
        self._play = Play(self.options, roles, {scenario.map for scenario in scenarios})
        self._closer: weakref.finalize[..., Any] | None = None
        self.metadata = {
            "name": "carla_multi",
            "render_modes": ["rgb_array"],
            "render_fps": 1 / self.options.fixed_delta_seconds,
        }
        self.render_mode = self.options.render_mode
        self.possible_agents = list(agents)
        self.agents: list[str] = []
        self.observation_spaces = {name: self._play.observation_space(name) for name in agents}
        self.action_spaces = {name: self._play.actions[name].space for name in agents}

    @classmethod
    def from_macad(cls, config: Mapping[str, Any], **options: Any) -> ParallelEnv[str, Any, Any]:
        """The env of a macad-gym config, in wrappers that scale and stack its images as macad-gym did.

        `options` are added to those of the config, as in `engine="attach"`.
        """
        converted, _ = convert(config)
        env = cls({key: value for key, value in converted["env"].items() if key != "type"}, **options)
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
        """`options` may choose the `scenario`, by name or position, and the `weather`."""
        scenario, weather, rng = self._chooser.choose(seed, options or {})
        self.agents = []
        try:
            description = self._play.begin(scenario, weather, rng, seed)
        finally:
            self._close_at_exit()
        self.agents = [name for name in self.possible_agents if name in scenario.actors]
        infos = {name: self._play.actors[name].now._asdict() | description(name) for name in self.agents}
        return {name: self._play.observe(name) for name in self.agents}, infos

    def step(self, actions: Mapping[str, Any]) -> tuple[ByAgent, ByAgent, ByAgent, ByAgent, ByAgent]:
        """An agent that is left out of `actions` keeps its last control."""
        if not self.agents:
            raise ResetNeeded("there is no episode under way; call reset")
        play, agents = self._play, self.agents
        actors = {name: play.actors[name] for name in agents}
        controls = play.decode(actions, agents)
        previous = {name: actor.now for name, actor in actors.items()}
        self.agents = []  # Until the step is through: after any error, only reset will do.
        out_of_time = play.advance(controls)
        rewards = {
            name: float(self._rewards[name](previous[name], actor.now)) for name, actor in actors.items()
        }
        observations = {name: play.observe(name) for name in agents}
        terminated = {name: actor.terminated for name, actor in actors.items()}
        truncated = {name: out_of_time and not ended for name, ended in terminated.items()}
        infos = {name: actor.now._asdict() for name, actor in actors.items()}
        play.conclude(rewards)
        self.agents = [] if out_of_time else [name for name in agents if not terminated[name]]
        return observations, rewards, terminated, truncated, infos

    def render(self) -> "Image | None":
        return None if self.render_mode is None else self._play.picture()

    def close(self) -> None:
        self.agents = []
        if self._closer is not None:
            self._closer()

    def _close_at_exit(self) -> None:
        # Finalizers run newest first, and this one must come before that of the server's process.
        if self._closer is not None:
            self._closer.detach()
        self._closer = weakref.finalize(self, self._play.close)
