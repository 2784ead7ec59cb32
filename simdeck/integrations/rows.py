"""A vector env as learning libraries want it: each row has its own info and its own episodes."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium.wrappers.vector import DictInfoToList
from numpy.typing import NDArray

from simdeck.api import make_vec
from simdeck.config import Config, load_config
from simdeck.core.returns import Tally
from simdeck.core.step import Info, Outcome


@dataclass(slots=True)
class RowStep:
    """A row is one agent of one env. If its episode ended, `observations` already start the next."""

    observations: Any
    rewards: NDArray[np.float64]
    terminated: NDArray[np.bool_]
    truncated: NDArray[np.bool_]
    acted: NDArray[np.bool_]
    """False for an agent that waits for the others to finish, or has yet to join."""
    infos: list[Info]
    last_observations: dict[int, Any]
    """By row, for those that ended."""
    first_infos: dict[int, Info]
    """By row, for those that began."""
    games: dict[int, tuple[float, int]]
    """By row, the raw return and the length of a whole game that ended."""


class Rows:
    """A row's return is raw and for the whole game. A game that was lost with its worker has none."""

    def __init__(self, config: Config) -> None:
        self.envs = make_vec(load_config(config, {"vector.autoreset": "same_step"}))
        self.count = self.envs.num_envs
        self.observation_space = self.envs.single_observation_space
        self.action_space = self.envs.single_action_space
        self.live = np.zeros(self.count, np.bool_)
        """The rows that act next."""
        self.tallies = [Tally() for _ in range(self.count)]
        self._listed = DictInfoToList(self.envs)

    def reset(self, seed: Any, options: dict[str, Any] | None = None) -> tuple[Any, list[Info]]:
        observations, infos = self._listed.reset(seed=seed, options=options)
        self.live = _take_live(infos, self.envs.agents)
        for tally, info in zip(self.tallies, infos, strict=True):
            tally.start(Outcome(None, 0.0, False, False, info))
        return observations, infos

    def step(self, actions: Any) -> RowStep:
        observations, rewards, terminated, truncated, infos = self._listed.step(actions)
        acted, self.live = self.live, _take_live(infos, self.envs.agents)
        step = RowStep(observations, rewards, terminated, truncated, acted, infos, {}, {}, {})
        for row, (tally, info) in enumerate(zip(self.tallies, list(infos), strict=True)):
            if ended := "final_obs" in info:
                step.last_observations[row] = info.pop("final_obs")
                infos[row] = info.pop("final_info", {})
            if acted[row]:
                tally.add(Outcome(None, rewards[row], False, False, infos[row]))
                if ended and not infos[row].get("life_lost") and "restart_cause" not in infos[row]:
                    step.games[row] = float(tally.raw_return), tally.steps
            if self.live[row] and (ended or not acted[row]):
                step.first_infos[row] = info
                tally.start(Outcome(None, 0.0, False, False, info))
        return step

    def close(self) -> None:
        self.envs.close()


def _take_live(infos: list[Info], agents: tuple[Any, ...] | None) -> NDArray[np.bool_]:
    return np.array([agents is None or info.pop("live") for info in infos], np.bool_)
