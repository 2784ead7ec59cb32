"""The means of the games that training plays, for the curve and the progress bar."""

from collections import defaultdict, deque
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any

import numpy as np

from simdeck.core import info_keys
from simdeck.core.checks import finite_number
from simdeck.core.measures import Measure, mean_measures
from simdeck.integrations.rows import Game, RowStep

_RECENT_GAMES = 20


class GameMeans:
    """Collects finished games until the curve's next point.

    Args:
        agents: The learning agents, in the order of an env's rows.
        measures: The backend's measures.
    """

    def __init__(self, agents: Sequence[str], measures: Mapping[str, Measure]) -> None:
        self._agents = agents
        self._declared = measures
        self._of_all_steps = {name: each for name, each in measures.items() if each.over != "last"}
        self._totals: dict[str, Any] = {}
        """For each of those that an info has had, every row's value in its current game."""
        self._recent_returns: deque[float] = deque(maxlen=_RECENT_GAMES)
        self.remark = ""
        """The mean return of the last few games, as text."""
        self._clear()

    def add(self, step: RowStep) -> None:
        """Count a step of every row, and the games that it ended."""
        for name, measure in self._of_all_steps.items():
            self._fold(name, measure, step)
        for row, game in step.games.items():
            self._add_game(row, game)
        if step.games:
            self.remark = f"mean return {fmean(self._recent_returns):.4g}"
        for row, info in step.last_infos.items():
            if row in step.games or info_keys.RESTART_CAUSE in info:
                for totals in self._totals.values():
                    totals[row] = 0

    def take_point(self) -> dict[str, Any] | None:
        """The means since the last point; None if no game has ended since."""
        if not (count := len(self._returns)):
            return None
        point = {"episodes": count, "mean_return": fmean(self._returns), "mean_length": self._steps / count}
        means = {
            "measures": mean_measures(self._measures, self._declared),
            "agent_mean_returns": {agent: fmean(each) for agent, each in self._agent_returns.items()},
        }
        self._clear()
        return point | {key: group for key, group in means.items() if group}

    def _fold(self, name: str, measure: Measure, step: RowStep) -> None:
        """Where an episode ended, `infos` is the next one's, and the step's own is under `final_info`."""
        ended = step.infos.get(f"_{info_keys.FINAL_OBS}", np.False_)
        for infos, rows in ((step.infos, ~ended), (step.infos.get(info_keys.FINAL_INFO, {}), ended)):
            if measure.key in infos:
                totals = self._totals.setdefault(name, np.zeros(len(step.acted)))
                rows = rows & step.acted & infos[f"_{measure.key}"]
                totals[rows] = measure.fold(totals[rows], infos[measure.key][rows])

    def _add_game(self, row: int, game: Game) -> None:
        self._returns.append(game.raw_return)
        self._steps += game.length
        self._recent_returns.append(game.raw_return)
        if self._agents:
            self._agent_returns[self._agents[row % len(self._agents)]].append(game.raw_return)
        values = {}
        for name, measure in self._declared.items():
            if name in self._totals:
                values[name] = self._totals[name][row]
            elif measure.key in game.last_info:
                values[name] = game.last_info[measure.key]
        self._measures.append(
            {name: finite_number(each, f"the measure {name}") for name, each in values.items()}
        )

    def _clear(self) -> None:
        self._returns: list[float] = []
        self._steps = 0
        self._measures: list[dict[str, float]] = []
        self._agent_returns: dict[str, list[float]] = defaultdict(list)
