"""The means of the games that training plays, for the curve and the progress bar."""

from collections import defaultdict, deque
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any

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
        self._recent_returns: deque[float] = deque(maxlen=_RECENT_GAMES)
        self.remark = ""
        """The mean return of the last few games, as text."""
        self._clear()

    def add(self, step: RowStep) -> None:
        """Count the games that a step ended."""
        for row, game in step.games.items():
            self._add_game(row, game)
        if step.games:
            self.remark = f"mean return {fmean(self._recent_returns):.4g}"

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

    def _add_game(self, row: int, game: Game) -> None:
        self._returns.append(game.raw_return)
        self._steps += game.length
        self._recent_returns.append(game.raw_return)
        if self._agents:
            self._agent_returns[self._agents[row % len(self._agents)]].append(game.raw_return)
        self._measures.append(game.measures)

    def _clear(self) -> None:
        self._returns: list[float] = []
        self._steps = 0
        self._measures: list[dict[str, float]] = []
        self._agent_returns: dict[str, list[float]] = defaultdict(list)
