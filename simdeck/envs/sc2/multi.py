"""Two agents against each other."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import Space
from pettingzoo import ParallelEnv

from simdeck.backend import reset_options
from simdeck.envs.sc2 import spaces
from simdeck.envs.sc2.actions import Action
from simdeck.envs.sc2.features.schema import Array
from simdeck.envs.sc2.match.clock import METADATA
from simdeck.envs.sc2.options import Choice, SC2MultiOptions
from simdeck.envs.sc2.record import RECORDS

Observation = dict[str, Any]
ByAgent = dict[str, Any]


class SC2MultiEnv(ParallelEnv[str, Observation, Action]):
    """The game advances to the earliest delay. `info["due"]` says whether an agent's next action counts.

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
        RECORDS["sc2_multi"].engine(self.options.model_dump()).require()
        from simdeck.envs.sc2.match.game import Game

        size, value_feature = self.options.feature.spatial_size, self.options.value_feature
        self.render_mode = self.options.render_mode
        self.possible_agents = ["player_1", "player_2"]
        self.agents: list[str] = []
        self.observation_spaces = {
            agent: spaces.observation_space(size, value_feature) for agent in self.possible_agents
        }
        self.action_spaces = {agent: spaces.action_space(size) for agent in self.possible_agents}
        self._chance = np.random.default_rng()
        self._game = Game(self.options, self.options.races, bot=None, value_feature=value_feature)

    def observation_space(self, agent: str) -> Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> Space[Any]:
        return self.action_spaces[agent]

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[ByAgent, ByAgent]:
        """`options` may choose the `map` and the `game_seed`."""
        known = reset_options(options, Choice.model_fields, multi_agent=True)
        if seed is not None:
            self._chance = np.random.default_rng(seed)
        observations, _, _, _, infos = self._by_agent(self._game.reset(self._chance, known))
        self.agents = list(self.possible_agents)
        return observations, infos

    def step(self, actions: Mapping[str, Action]) -> tuple[ByAgent, ByAgent, ByAgent, ByAgent, ByAgent]:
        """An agent that is not due may be left out."""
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
        self._game.close()

    def _by_agent(self, turns: list[Any]) -> list[ByAgent]:
        return [dict(zip(self.possible_agents, part, strict=True)) for part in zip(*turns, strict=True)]
