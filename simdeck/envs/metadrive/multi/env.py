"""`metadrive_multi`: MetaDrive's multi-agent scenes, on the simulator itself or on the native engine."""

from collections.abc import Mapping
from copy import copy
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from simdeck.backend import MultiAgentEnv, reset_options
from simdeck.core.info_keys import CHOICE, SEAT_WAITING
from simdeck.driving.drawing.picture import Painter
from simdeck.driving.member import METADATA, DrivingMember
from simdeck.driving.simulator import Start
from simdeck.envs.metadrive.continuous.actions import Actions
from simdeck.envs.metadrive.continuous.observations import Observation, observation_space
from simdeck.envs.metadrive.multi.batch import MultiBatch
from simdeck.envs.metadrive.multi.options import MultiOptions
from simdeck.envs.metadrive.multi.record import RECORD
from simdeck.envs.metadrive.multi.state import PER_SEAT
from simdeck.envs.metadrive.multi.trips import SEAT_INFO_KEYS
from simdeck.envs.metadrive.render import map_layers
from simdeck.envs.metadrive.seeding import Choice, choose_episode

Infos = dict[str, dict[str, Any]]


class MetaDriveMultiEnv(DrivingMember, MultiAgentEnv):
    """MetaDrive's multi-agent scenes. Each agent is a seat, which drives one car after another.

    A trip's last step has `info["trip_ended"]`. While `info["seat_waiting"]` is true the seat has no car:
    its action is ignored, and its observation is zeros but in the step that times a trip out. All seats
    end together, when no car is left driving. That is a truncation if `max_steps` has kept new cars out.

    Args:
        options: The env's options, as a mapping or as keywords.

    >>> env = MetaDriveMultiEnv(engine="native", scene="roundabout")
    >>> observations, infos = env.reset(seed=0)
    >>> observations, rewards, terminated, truncated, infos = env.step(dict.fromkeys(env.agents, [0.0, 1.0]))
    >>> len(env.agents), infos["agent_0"]["trip_ended"]
    (40, False)
    >>> env.close()
    """

    metadata: dict[str, Any] = {
        "name": "metadrive_multi",
        "render_modes": ["rgb_array"],
        "render_fps": 10,
        **METADATA,
    }
    batch_type, info_keys, choice_keys = MultiBatch, SEAT_INFO_KEYS, Choice._fields
    _batch: MultiBatch

    def __init__(self, options: MultiOptions | Mapping[str, Any] | None = None, /, **keywords: Any) -> None:
        self.options = MultiOptions.parse(options, **keywords)
        RECORD.engine(self.options).require()
        self.render_mode = self.options.render_mode
        self.metadata = {**self.metadata, "render_fps": self.options.steps_per_second}
        self.possible_agents = [f"agent_{seat}" for seat in range(self.options.num_agents)]
        self.actions = Actions(self.options)
        self.action_spaces = {agent: Actions(self.options).space for agent in self.possible_agents}
        self.state_space = spaces.Box(-np.inf, np.inf, (PER_SEAT * self.options.num_agents,), np.float32)
        self._random = np.random.default_rng()
        self._painter: Painter | None = None
        at_tollgate = self.options.scene == "tollgate"
        space = self._open(self.options, observation_space(self.options, at_tollgate=at_tollgate))
        self.observation_spaces = {agent: copy(space) for agent in self.possible_agents}

    @property
    def agents(self) -> list[str]:  # type: ignore[override]
        return list(self.possible_agents) if self._batch.is_running(self._position) else []

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self.action_spaces[agent]

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, Observation], Infos]:
        """Start an episode. `options` may give `map_seed`, and `traffic_seed` for the starts and goals."""
        observations, choice = self._start(seed, options)
        infos = [info | {CHOICE: dict(choice)} for info in self._infos()]
        return self._by_agent(observations[self._rows]), self._by_agent(infos)

    def draw_start(self, seed: int | None, options: dict[str, Any] | None) -> Start:
        if seed is not None:
            self._random = np.random.default_rng(seed)
        wanted = reset_options(options, Choice._fields, multi_agent=True)
        self._painter = None
        drawn = not self.options.force_seed_spawn_manager
        choice = choose_episode(wanted, self._random, self.options.map_seeds, drawn)
        return Start(choice, int(self._random.integers(2**62)))

    def step(
        self, actions: dict[str, Any]
    ) -> tuple[dict[str, Observation], dict[str, float], dict[str, bool], dict[str, bool], Infos]:
        self._require_episode()
        seats = self._seats
        observations = self.advance(self._controls(actions, np.flatnonzero(~seats[SEAT_WAITING]).tolist()))
        return (
            self._by_agent(observations[self._rows]),
            self._by_agent(seats["reward"].tolist()),
            self._by_agent(seats["terminated"].tolist()),
            self._by_agent(seats["truncated"].tolist()),
            self._by_agent(self._infos()),
        )

    def state(self) -> NDArray[np.float32]:
        """Where each seat's car is and how it moves, as `multi.state.seat_states` lays it out."""
        self._require_scene("state")
        return self._batch.state()[self._position]  # type: ignore[no-any-return]

    def render(self) -> Any:
        """The whole scene from above."""
        if self.render_mode is None:
            return None
        self._require_scene("render")
        self._painter = self._painter or Painter(map_layers(self.simulator.network(), shows_route=False))
        return self._painter.overview(self.simulator.bodies, self.simulator.roles)

    @property
    def _rows(self) -> slice:
        return self._batch.rows_of(self._position)

    @property
    def _seats(self) -> Any:
        return self._batch.outcomes[self._rows]

    def _controls(self, actions: Mapping[str, Any], driving: list[int]) -> NDArray[np.float64]:
        if unknown := sorted(map(str, actions.keys() - self.action_spaces.keys())):
            raise ValueError(
                f"there is no agent {unknown[0]}; they are agent_0 to {self.possible_agents[-1]}"
            )
        agents = [self.possible_agents[seat] for seat in driving]
        given = self.actions.stacked_controls(map(actions.get, agents))
        if given is None:
            self._name_the_fault(actions, agents)
        controls = np.zeros((len(self.possible_agents), 2))
        controls[driving] = given
        return controls

    def _name_the_fault(self, actions: Mapping[str, Any], agents: list[str]) -> None:
        for agent in agents:
            if agent not in actions:
                raise ValueError(f"{agent} has a car, and there is no action for it")
            try:
                self.actions.controls(actions[agent])
            except ValueError as error:
                raise ValueError(f"{agent}: {error}") from None

    def _infos(self) -> list[dict[str, Any]]:
        return [
            dict(zip(SEAT_INFO_KEYS, seat[3:], strict=True))
            for seat in self._batch.results[self._rows].tolist()
        ]

    def _by_agent(self, values: Any) -> dict[str, Any]:
        return dict(zip(self.possible_agents, values, strict=True))
