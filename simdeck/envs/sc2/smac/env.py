"""The env `smac`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import Space, spaces
from gymnasium.error import ResetNeeded

from simdeck.backend import MultiAgentEnv, reset_options
from simdeck.envs.sc2.actions import LOOPS_PER_SECOND
from simdeck.envs.sc2.record import RECORDS
from simdeck.envs.sc2.smac.actions import NO_OP, STOP, Bearings, action_masks
from simdeck.envs.sc2.smac.observations import Encoder
from simdeck.envs.sc2.smac.options import SmacOptions
from simdeck.envs.sc2.smac.rewards import TeamReward
from simdeck.envs.sc2.smac.scripted import scripted_actions
from simdeck.envs.sc2.smac.units import Array, Units

Observation = dict[str, Array]
ByAgent = dict[str, Any]


class SmacEnv(MultiAgentEnv):
    """A battle of SMAC, with an agent for each unit. All share one reward, and stay until the episode ends.

    It takes `SmacOptions`, as an object, a mapping or keywords. The game starts at the first reset.

    >>> with SmacEnv(engine="standin", map="3m") as env:
    ...     observations, infos = env.reset(seed=0)
    ...     observations["agent_0"]["action_mask"].tolist(), env.state().shape
    ([0, 1, 1, 1, 1, 1, 0, 0, 0], (48,))
    """

    metadata = {"name": "smac", "render_modes": ["rgb_array"], "render_fps": LOOPS_PER_SECOND / 8}

    def __init__(self, options: SmacOptions | Mapping[str, Any] | None = None, /, **keywords: Any) -> None:
        self.options = options = SmacOptions.parse(options, **keywords)
        RECORDS["smac"].engine(options.model_dump()).require()
        from simdeck.envs.sc2.smac.game import SmacGame

        self.render_mode = options.render_mode
        self.metadata = {**self.metadata, "render_fps": LOOPS_PER_SECOND / options.step_mul}
        self.possible_agents = [f"agent_{row}" for row in range(options.battle.n_agents)]
        self.agents: list[str] = []
        self._encoder = encoder = Encoder(options)
        self.action_spaces = {agent: spaces.Discrete(encoder.action_count) for agent in self.possible_agents}
        self.observation_spaces: dict[str, Space[Any]] = {
            agent: spaces.Dict(
                observation=spaces.Box(-1, 1, (encoder.observation_size,), np.float32),
                action_mask=spaces.Box(0, 1, (encoder.action_count,), np.int8),
            )
            for agent in self.possible_agents
        }
        self.state_space = spaces.Box(-np.inf, np.inf, (encoder.state_size,), np.float32)
        self._rng = np.random.default_rng(options.seed)
        self._game = SmacGame(options)
        self._units: Units | None = None
        self._last_actions: Array | None = None
        self._steps = 0

    def observation_space(self, agent: str) -> Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> Space[Any]:
        return self.action_spaces[agent]

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[ByAgent, ByAgent]:
        """Start a battle. A seed loads the map again; without one the armies respawn, which is fast."""
        reset_options(options, (), multi_agent=True)
        if seed is not None:
            seed += self.options.seed or 0
            self._rng = np.random.default_rng(seed)
        self.agents, self._units = [], None
        units = self._game.next_battle() if seed is None else None
        if units is None:
            units = self._game.new_game(int(self._rng.integers(2**32) if seed is None else seed % 2**32))
        self._units, self._last_actions, self._steps = units, None, 0
        self._reward = TeamReward(self.options, units)
        self.agents = list(self.possible_agents)
        return self._observe(units, [True] * len(self.agents), won=False, timed_out=False)

    def step(self, actions: Mapping[str, Any]) -> tuple[ByAgent, ByAgent, ByAgent, ByAgent, ByAgent]:
        """Give each unit its order, and advance by `step_mul` loops.

        An action that the mask forbids is played as stop or, for a dead unit, as the no-op.

        Raises:
            ValueError: If an agent has no action, or one outside its space. The game is left as it was.
            SimulatorError: If the game dies or hangs. The next `reset` starts another.
        """
        if not self.agents:
            raise ResetNeeded("no episode is running; call reset() first")
        units, agents, chosen = self._started(), self.agents, self._checked(actions)
        allowed = self._masks[np.arange(len(chosen)), chosen] == 1
        taken = np.where(allowed, chosen, np.where(units.alive[: len(chosen)], STOP, NO_OP))
        self.agents = []  # It stays so if the game fails, or the step is interrupted.
        self._game.step(taken.tolist(), units)
        self._last_actions, self._steps = taken, self._steps + 1
        outcome = units.outcome()
        terminated = outcome is not None
        truncated = not terminated and self._steps >= self.options.episode_limit
        observations, infos = self._observe(units, allowed.tolist(), won=outcome == 1, timed_out=truncated)
        if not (terminated or truncated):
            self.agents = agents
        shared = (
            dict.fromkeys(agents, each) for each in (self._reward(units, outcome), terminated, truncated)
        )
        rewards, terminations, truncations = shared
        return observations, rewards, terminations, truncations, infos

    def state(self) -> Array:
        """SMAC's global state, for a central critic."""
        units = self._started()
        if self.options.obs_instead_of_state:
            return self._observations(units, Bearings.of(units)).ravel()
        return self._encoder.state(units, self._game.ground, self._last_actions, self._steps)

    def render(self) -> Array | None:
        if self.render_mode is None:
            return None
        from simdeck.envs.sc2.smac.render import draw  # OpenCV is slow to import.

        caption = f"{self.options.map_stem}   step {self._steps}"
        return draw(self._started(), self._game.ground, self._last_actions, caption)

    def save_replay(self, folder: Path | str) -> Path:
        """Save every battle since the map was loaded as a new file in that folder, and return the file."""
        self._started()
        return self._game.save_replay(Path(folder))

    def close(self) -> None:
        self.agents, self._units = [], None
        self._game.lobby.close()

    def _started(self) -> Units:
        if self._units is None:
            raise ResetNeeded("no battle has been started; call reset() first")
        return self._units

    def _checked(self, actions: Mapping[str, Any]) -> list[int]:
        if not isinstance(actions, Mapping) or actions.keys() != self.action_spaces.keys():
            given = ", ".join(map(str, actions)) if isinstance(actions, Mapping) else repr(actions)
            raise ValueError(
                f"give a dict with an action for each of agent_0 to {self.agents[-1]}; got {given}"
            )
        chosen = []
        for agent in self.agents:
            action = actions[agent]
            number = action.item() if getattr(action, "ndim", None) == 0 else action
            if not isinstance(number, int) or not 0 <= number < self._encoder.action_count:
                last = self._encoder.action_count - 1
                raise ValueError(
                    f"the action of {agent} should be an integer from 0 to {last}, not {action!r}"
                )
            chosen.append(int(number))
        return chosen

    def _observations(self, units: Units, bearings: Bearings) -> Array:
        return self._encoder.observations(
            units, bearings, self._game.ground, self._masks, self._last_actions, self._steps
        )

    def _observe(
        self, units: Units, allowed: list[bool], won: bool, timed_out: bool
    ) -> tuple[ByAgent, ByAgent]:
        bearings, alive = Bearings.of(units), units.alive.tolist()
        self._masks = action_masks(units, bearings, self._game.ground, self.options.move_amount)
        shared = {
            "won": won,
            "battle_won": won,
            "dead_allies": alive[: units.agent_count].count(False),
            "dead_enemies": alive[units.agent_count :].count(False),
            "episode_limit": timed_out and self.options.continuing_episode,
        }
        rows = zip(self._observations(units, bearings), self._masks.copy(), strict=True)
        notes = zip(allowed, scripted_actions(units, bearings, self._masks).tolist(), strict=True)
        observations = [{"observation": observation, "action_mask": mask} for observation, mask in rows]
        infos = [shared | {"action_allowed": fine, "scripted_action": action} for fine, action in notes]
        return dict(zip(self.possible_agents, observations, strict=True)), dict(
            zip(self.possible_agents, infos, strict=True)
        )
