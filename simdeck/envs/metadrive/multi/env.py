"""`metadrive_multi`: MetaDrive's multi-agent scenes, on the simulator itself or on the native engine."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol

import numpy as np
from gymnasium import spaces
from gymnasium.error import ResetNeeded
from numpy.typing import NDArray
from pettingzoo import ParallelEnv

from simdeck.backend import load_reward, reset_options
from simdeck.core.info_keys import CHOICE, SEAT_WAITING
from simdeck.envs.metadrive.continuous.actions import Actions
from simdeck.envs.metadrive.continuous.observations import CHECKPOINTS, Observation, observation_size
from simdeck.envs.metadrive.continuous.render import Outline, Painter
from simdeck.envs.metadrive.continuous.rewards import measurements
from simdeck.envs.metadrive.engines.guard import import_metadrive
from simdeck.envs.metadrive.maps.network import Network, Row, Table
from simdeck.envs.metadrive.multi.options import MultiOptions
from simdeck.envs.metadrive.multi.record import RECORD
from simdeck.envs.metadrive.multi.scenes import TOLL_FLAGS
from simdeck.envs.metadrive.multi.trips import INFO_KEYS
from simdeck.envs.metadrive.seeding import Choice, choose_episode

Infos = dict[str, dict[str, Any]]


class Simulator(Protocol):
    """What the env needs of an engine. Controls and observations have a row for each seat."""

    @property
    def egos(self) -> Table:
        """A row of `rewards.EGO` for each seat's latest car."""

    @property
    def seats(self) -> Table:
        """The rows of `trips.SEAT`."""

    @property
    def episode(self) -> Row:
        """The row of `trips.EPISODE`."""

    def reset(self, choice: Choice, noise_seed: int) -> Observation: ...

    def step(self, controls: NDArray[np.float64]) -> Observation: ...

    def network(self) -> Network: ...

    def outlines(self) -> Sequence[Outline]: ...

    def close(self) -> None:
        """Free what it holds, until the next reset."""


class MetaDriveMultiEnv(ParallelEnv[str, Observation, Any]):
    """MetaDrive's multi-agent scenes. Each agent is a seat, which drives one car after another.

    A trip's last step has `info["trip_ended"]`. While `info["seat_waiting"]` is true the seat has no car:
    its observation is zeros and its action is ignored. All seats end together, when no car is left driving.
    That is a truncation if `max_steps` has kept new cars out.

    Args:
        options: The env's options, as a mapping or as keywords.

    >>> env = MetaDriveMultiEnv(engine="native", scene="roundabout")
    >>> observations, infos = env.reset(seed=0)
    >>> observations, rewards, terminated, truncated, infos = env.step(dict.fromkeys(env.agents, [0.0, 1.0]))
    >>> len(env.agents), infos["agent_0"]["trip_ended"]
    (40, False)
    >>> env.close()
    """

    metadata: dict[str, Any] = {"name": "metadrive_multi", "render_modes": ["rgb_array"], "render_fps": 10}

    def __init__(self, options: MultiOptions | Mapping[str, Any] | None = None, /, **keywords: Any) -> None:
        self.options = MultiOptions.parse(options, **keywords)
        RECORD.engine(self.options.model_dump()).require()
        self.render_mode = self.options.render_mode
        self.metadata = {**self.metadata, "render_fps": self.options.steps_per_second}
        self.possible_agents = [f"agent_{seat}" for seat in range(self.options.num_agents)]
        size = observation_size(self.options) + (TOLL_FLAGS - CHECKPOINTS) * (
            self.options.scene == "tollgate"
        )
        self.observation_spaces = {
            agent: spaces.Box(0, 1, (size,), np.float32) for agent in self.possible_agents
        }
        self.action_spaces = {agent: Actions(self.options).space for agent in self.possible_agents}
        self._actions = Actions(self.options)
        self._own_reward = load_reward(self.options.reward) if self.options.reward else None
        self._random = np.random.default_rng()
        self._painter: Painter | None = None
        self._has_scene = False
        self.simulator = _open_simulator(self, self.options)
        """The engine. On the real one, `simulator.stock` is MetaDrive's own env."""

    @property
    def agents(self) -> list[str]:  # type: ignore[override]
        episode = self.simulator.episode
        running = self._has_scene and not (episode["terminated"] or episode["truncated"])
        return list(self.possible_agents) if running else []

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self.action_spaces[agent]

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, Observation], Infos]:
        """Start an episode. `options` may give `map_seed`, and `traffic_seed` for the starts and goals."""
        if seed is not None:
            self._random = np.random.default_rng(seed)
        wanted = reset_options(options, Choice._fields, multi_agent=True)
        drawn = not self.options.force_seed_spawn_manager
        choice = choose_episode(wanted, self._random, self.options.map_seeds, drawn)
        self._has_scene, self._painter = False, None
        observations = self.simulator.reset(choice, int(self._random.integers(2**62)))
        self._has_scene = True
        infos = [info | {CHOICE: choice._asdict()} for info in self._infos()]
        return self._by_agent(observations), self._by_agent(infos)

    def step(
        self, actions: dict[str, Any]
    ) -> tuple[dict[str, Observation], dict[str, float], dict[str, bool], dict[str, bool], Infos]:
        if not self.agents:
            raise ResetNeeded("no episode is running; call reset() before step()")
        simulator = self.simulator
        driving = np.flatnonzero(~simulator.seats[SEAT_WAITING]).tolist()
        previous = {seat: measurements(simulator.egos[seat]) for seat in driving} if self._own_reward else {}
        observations = simulator.step(self._controls(actions, driving))
        rewards = simulator.seats["reward"].tolist()
        if self._own_reward:
            for seat, before in previous.items():
                rewards[seat] = self._own_reward(before, measurements(simulator.seats[seat]))
        terminated = dict.fromkeys(self.possible_agents, bool(simulator.episode["terminated"]))
        truncated = dict.fromkeys(self.possible_agents, bool(simulator.episode["truncated"]))
        infos = self._by_agent(self._infos())
        return self._by_agent(observations), self._by_agent(rewards), terminated, truncated, infos

    def render(self) -> Any:
        """The whole scene from above."""
        if self.render_mode is None:
            return None
        if not self._has_scene:
            raise ResetNeeded("there is nothing to draw; call reset() before render()")
        self._painter = self._painter or Painter(self.simulator.network())
        return self._painter.overview(self.simulator.outlines())

    def close(self) -> None:
        self._has_scene = False
        self.simulator.close()

    def _controls(self, actions: Mapping[str, Any], driving: list[int]) -> NDArray[np.float64]:
        if unknown := sorted(map(str, actions.keys() - self.action_spaces.keys())):
            raise ValueError(
                f"there is no agent {unknown[0]}; they are agent_0 to {self.possible_agents[-1]}"
            )
        controls = np.zeros((len(self.possible_agents), 2))
        for seat in driving:
            agent = self.possible_agents[seat]
            if agent not in actions:
                raise ValueError(f"{agent} has a car, and there is no action for it")
            try:
                controls[seat] = self._actions.controls(actions[agent])
            except ValueError as error:
                raise ValueError(f"{agent}: {error}") from None
        return controls

    def _infos(self) -> list[dict[str, Any]]:
        return [dict(zip(INFO_KEYS, seat, strict=False)) for seat in self.simulator.seats.tolist()]

    def _by_agent(self, values: Any) -> dict[str, Any]:
        return dict(zip(self.possible_agents, values, strict=True))


def _open_simulator(owner: object, options: MultiOptions) -> Simulator:
    if options.engine == "native":
        from simdeck.envs.metadrive.multi.native.simulator import NativeSimulator

        return NativeSimulator(options)
    import_metadrive()
    from simdeck.envs.metadrive.multi.stock import StockSimulator

    return StockSimulator(owner, options)
