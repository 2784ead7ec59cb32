"""The envs `sc2` (Gymnasium) and `sc2_multi` (PettingZoo), which both play a `Game`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from gymnasium import Space

from simdeck.backend import MultiAgentEnv, reset_options
from simdeck.envs.sc2.actions import LOOPS_PER_SECOND, SCRIPTED_DELAY, Action, action_space
from simdeck.envs.sc2.features.schema import Array
from simdeck.envs.sc2.observations import observation_space
from simdeck.envs.sc2.options import Choice, SC2MultiOptions, SC2Options
from simdeck.envs.sc2.record import RECORDS

Observation = dict[str, Any]
ByAgent = dict[str, Any]

# An agent chooses the length of each step. Videos of the scripted policy run in real time.
METADATA: dict[str, Any] = {"render_modes": ["rgb_array"], "render_fps": LOOPS_PER_SECOND / SCRIPTED_DELAY}


class SC2Env(gymnasium.Env[Observation, Action]):
    """StarCraft II for one agent, with DI-star's observations and actions.

    It takes `SC2Options`, as an object, a mapping or keywords. The game starts at the first reset.

    >>> from simdeck.envs.sc2 import make_action
    >>> with SC2Env(engine="standin") as env:
    ...     observation, info = env.reset(seed=0)
    ...     env.step(make_action("Stop_quick", selected_units=info["army"]))[4]["action_result"]
    'Success'
    """

    metadata = METADATA

    def __init__(self, options: SC2Options | Mapping[str, Any] | None = None, /, **keywords: Any) -> None:
        self.options = SC2Options.parse(options, **keywords)
        RECORDS["sc2"].engine(self.options).require()
        from simdeck.envs.sc2.game import Game

        self.render_mode = self.options.render_mode
        self.observation_space = observation_space(
            self.options.feature.spatial_size, masks=self.options.masks
        )
        self.action_space = action_space(self.options.feature.spatial_size)
        self._game = Game(self.options, [self.options.race], self.options.bot)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """Start a game. `options` may choose the `map` and the `game_seed`."""
        super().reset(seed=seed)
        (turn,) = self._game.reset(self.np_random, options, seeded=seed is not None)
        return turn.observation, turn.info

    def step(self, action: Action) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        """Give a command, and advance by its delay.

        Args:
            action: A point of the action space, as from `make_action`, or the output of DI-star's model.

        Raises:
            ValueError: If the action is outside the space. The game is left as it was.
            SimulatorError: If the game dies or hangs. The next `reset` starts another.
        """
        (turn,) = self._game.step([action])
        return turn.observation, turn.reward, turn.terminated, turn.truncated, turn.info

    def render(self) -> Any:
        return self._game.render()

    def save_replay(self, folder: Path | str) -> Path:
        """Save the game so far as a new file in that folder, and return the file."""
        return self._game.save_replay(Path(folder))

    def close(self) -> None:
        self._game.close()


class SC2MultiEnv(MultiAgentEnv):
    """StarCraft II for two agents, with DI-star's observations and actions.

    It takes `SC2MultiOptions`, as an object, a mapping or keywords. A step advances the game to the earlier
    of the two delays, and `info["due"]` says whether an agent's next action counts.

    >>> from simdeck.envs.sc2 import make_action
    >>> env = SC2MultiEnv(engine="standin")
    >>> observations, infos = env.reset(seed=0)
    >>> infos = env.step({"player_1": make_action(delay=4), "player_2": make_action(delay=9)})[4]
    >>> infos["player_1"]["due"], infos["player_2"]["due"]
    (True, False)
    >>> env.close()
    """

    metadata = {**METADATA, "name": "sc2_multi"}

    def __init__(
        self, options: SC2MultiOptions | Mapping[str, Any] | None = None, /, **keywords: Any
    ) -> None:
        self.options = SC2MultiOptions.parse(options, **keywords)
        RECORDS["sc2_multi"].engine(self.options).require()
        from simdeck.envs.sc2.game import Game

        size, value_feature = self.options.feature.spatial_size, self.options.value_feature
        self.render_mode = self.options.render_mode
        self.possible_agents = ["player_1", "player_2"]
        self.agents: list[str] = []
        self.observation_spaces = {
            agent: observation_space(size, masks=self.options.masks, value_feature=value_feature)
            for agent in self.possible_agents
        }
        self.action_spaces = {agent: action_space(size) for agent in self.possible_agents}
        self._rng = np.random.default_rng()
        self._game = Game(self.options, self.options.races, bot=None, value_feature=value_feature)

    def observation_space(self, agent: str) -> Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> Space[Any]:
        return self.action_spaces[agent]

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[ByAgent, ByAgent]:
        """Start a game. `options` may choose the `map` and the `game_seed`."""
        known = reset_options(options, Choice.model_fields, multi_agent=True)
        if seed is not None:
            self._rng = np.random.default_rng(seed)
        observations, _, _, _, infos = self._by_agent(
            self._game.reset(self._rng, known, seeded=seed is not None)
        )
        self.agents = list(self.possible_agents)
        return observations, infos

    def step(self, actions: Mapping[str, Action]) -> tuple[ByAgent, ByAgent, ByAgent, ByAgent, ByAgent]:
        """As `SC2Env.step`, with an action for each agent. One that is not due may be left out."""
        if unknown := [agent for agent in actions if agent not in self.possible_agents]:
            raise ValueError(f"there is no agent {unknown[0]!r}, only {' and '.join(self.possible_agents)}")
        turns = self._game.step([actions.get(agent) for agent in self.possible_agents])
        if turns[0].terminated or turns[0].truncated:
            self.agents = []
        observations, rewards, terminations, truncations, infos = self._by_agent(turns)
        return observations, rewards, terminations, truncations, infos

    def render(self) -> Array | None:
        return self._game.render()

    def save_replay(self, folder: Path | str) -> Path:
        """Save the game so far as a new file in that folder, and return the file."""
        return self._game.save_replay(Path(folder))

    def close(self) -> None:
        self.agents = []
        self._game.close()

    def _by_agent(self, turns: list[Any]) -> list[ByAgent]:
        return [dict(zip(self.possible_agents, part, strict=True)) for part in zip(*turns, strict=True)]
