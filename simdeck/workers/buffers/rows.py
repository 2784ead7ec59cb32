"""One env's results, written into its rows of the table: by its worker, or else by the parent."""

from collections.abc import Sequence
from typing import Any

from simdeck.workers.buffers.table import Table

Info = dict[str, Any]
Progress = tuple[bool, list[Info]]
"""Whether the episode is over, and each row's info."""


class SingleRow:
    """The one row of a single-agent env."""

    def __init__(self, table: Table, env: int) -> None:
        self._table = table
        self._row = env
        self._numbers = None if table.action_tree.nested or table.actions[0].ndim > 1 else table.actions[0]
        self._pages = None if table.observation_tree.nested else [columns[0] for columns in table.pages]
        self._last: list[Any] = []

    def action(self, given: Sequence[Any] | None) -> Any:
        """`given` holds each row's action if the table does not."""
        if given is not None:
            return given[0]
        return self._table.action(self._row) if self._numbers is None else self._numbers[self._row]

    def write_reset(self, page: int, result: Any) -> Progress:
        observation, info = result
        self._last = [observation]
        self._table.observe(page, self._row, observation)
        return False, [info]

    def write_step(self, page: int, result: Any) -> Progress:
        table, row = self._table, self._row
        observation, table.rewards[row], terminated, truncated, info = result
        table.terminated[row] = terminated
        table.truncated[row] = truncated
        self._last = [observation]
        if self._pages:
            self._pages[page][row] = observation
        else:
            table.observe(page, row, observation)
        return bool(terminated or truncated), [info]

    def write_again(self, page: int) -> None:
        for observation in self._last:
            self._table.observe(page, self._row, observation)


class AgentRows:
    """The rows of a multi-agent env, one for each possible agent.

    An agent that has left keeps its last observation, and one that has yet to join has a blank one.
    """

    def __init__(self, table: Table, env: int) -> None:
        self._table = table
        self._span = table.rows_of(env)
        self._rows = {agent: row for row, agent in enumerate(table.layout.agents, self._span.start)}
        self._blank = table.observation_tree.blank()
        self._last: dict[Any, Any] = {}

    def action(self, given: Sequence[Any] | None) -> Any:
        table, first = self._table, self._span.start
        return {
            agent: table.action(row) if given is None else given[row - first]
            for agent, row in self._rows.items()
            if table.live[row]
        }

    def write_reset(self, page: int, result: Any) -> Progress:
        (observations, infos), agents = result
        self._last = dict.fromkeys(self._rows, self._blank)
        return self._write(page, observations, infos, agents)

    def write_step(self, page: int, result: Any) -> Progress:
        (observations, rewards, terminated, truncated, infos), agents = result
        for agent, row in self._rows.items():
            self._table.rewards[row] = rewards.get(agent, 0.0)
            self._table.terminated[row] = terminated.get(agent, False)
            self._table.truncated[row] = truncated.get(agent, False)
        return self._write(page, observations, infos, agents)

    def write_again(self, page: int) -> None:
        for agent, observation in self._last.items():
            self._table.observe(page, self._rows[agent], observation)

    def _write(self, page: int, observations: Info, infos: Info, agents: list[Any]) -> Progress:
        self._last = {agent: observations.get(agent, last) for agent, last in self._last.items()}
        self.write_again(page)
        self._table.live[self._span] = [agent in agents for agent in self._rows]
        return not agents, [infos.get(agent, {}) for agent in self._rows]


Rows = SingleRow | AgentRows


def rows_for(table: Table, env: int) -> Rows:
    return AgentRows(table, env) if table.layout.multi_agent else SingleRow(table, env)
