"""The means of the games that training plays, for the curve and the progress bar."""

from collections import defaultdict, deque
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any

from simdeck.core.checks import finite_number
from simdeck.integrations.rows import Game

_RECENT_GAMES = 20


class GameMeans:
    """Collects finished games until the curve's next point.

    Args:
        agents: The learning agents, in the order of an env's rows.
        measures: For each of the backend's measures, its key in a game's last info.
    """

    def __init__(self, agents: Sequence[str], measures: Mapping[str, str]) -> None:
        self._agents = agents
        self._keys = measures
        self._recent_returns: deque[float] = deque(maxlen=_RECENT_GAMES)
        self.remark = ""
        """The mean return of the last few games, as text."""
        self._clear()

    def add(self, games: Mapping[int, Game]) -> None:
        """Count the games that have just ended, by row."""
        for row, game in games.items():
            self._returns.append(game.raw_return)
            self._steps += game.length
            self._recent_returns.append(game.raw_return)
            if self._agents:
                self._agent_returns[self._agents[row % len(self._agents)]].append(game.raw_return)
            for name, key in self._keys.items():
                if key in game.last_info:
                    self._measures[name].append(finite_number(game.last_info[key], f"the measure {name}"))
        self.remark = f"mean return {fmean(self._recent_returns):.4g}"

    def take_point(self) -> dict[str, Any] | None:
        """The means since the last point; None if no game has ended since."""
        if not (count := len(self._returns)):
            return None
        point = {"episodes": count, "mean_return": fmean(self._returns), "mean_length": self._steps / count}
        groups = {"measures": self._measures, "agent_mean_returns": self._agent_returns}
        means = {
            key: {name: fmean(each) for name, each in group.items()} for key, group in groups.items() if group
        }
        self._clear()
        return point | means

    def _clear(self) -> None:
        self._returns: list[float] = []
        self._steps = 0
        self._measures: dict[str, list[float]] = defaultdict(list)
        self._agent_returns: dict[str, list[float]] = defaultdict(list)
