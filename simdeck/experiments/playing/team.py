"""The policies of all the rows of a run. Rows that can share a policy get their actions in one call."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from simdeck.config.run import RunOptions
from simdeck.core.infos import Infos
from simdeck.core.rows import Indices, take
from simdeck.core.seeds import derived_seeds
from simdeck.core.spaces import Tree, column_space, holds_objects, map_arrays, objects
from simdeck.core.step import Agent
from simdeck.experiments.policies import PolicyFactory, agent_choices
from simdeck.policies import BatchPolicy, Policy
from simdeck.workers.protocol import Description
from simdeck.wrappers.rows import values_of


class Team:
    """Each row's policy.

    Args:
        options: They say which policy plays which agent.
        factories: Env i's policies are built by factory i mod n.
        env: What the envs have in common.
        env_count: How many there are.
    """

    def __init__(
        self, options: RunOptions, factories: Sequence[PolicyFactory], env: Description, env_count: int
    ) -> None:
        agents = list(env.observation_spaces)
        choices = agent_choices(options, agents)
        self._observations = Tree(column_space(env.observation_spaces))
        self._is_mixed = holds_objects(self._observations.zeros(1))
        self._policies: list[BatchPolicy] = []
        owners = np.zeros((env_count, len(agents)), np.intp)
        for first, build in enumerate(factories):
            shared: list[tuple[Any, int]] = []
            for position, agent in enumerate(agents):
                spaces = env.observation_spaces[agent], env.action_spaces[agent]
                kind = choices[str(agent)], spaces
                owner = next((number for other, number in shared if other == kind), None)
                if owner is None:
                    owner = len(self._policies)
                    rows = np.arange(first, env_count, len(factories)) * len(agents) + position
                    policy = _for_rows(build, agent, spaces, rows.tolist())
                    policy.prepare(owners.size)
                    self._policies.append(policy)
                    shared += [] if policy.plays_one_agent else [(kind, owner)]
                owners[first :: len(factories), position] = owner
        self._owners = owners.ravel()
        self.reads_infos = any(policy.reads_infos for policy in self._policies)
        """Whether a policy needs more of the infos than the action masks."""

    def reset(self, rows: Indices, seeds: NDArray[np.int64]) -> None:
        """Begin a game in these rows."""
        for policy, own in self._by_policy(rows):
            policy.reset_rows(rows[own], seeds[own].tolist())

    def forget(self, rows: Indices) -> None:
        """Begin another trip or life in these rows."""
        for policy, own in self._by_policy(rows):
            policy.forget(rows[own])

    def act(self, rows: Indices, observations: Any, infos: Infos) -> Any:
        """An action for each row: as columns or, if some are not in their space's type, as objects."""
        if len(self._policies) == 1 and not self._is_mixed:
            return self._policies[0].act_rows(rows, observations, infos)
        actions = np.empty(len(rows), object)
        for policy, own in self._by_policy(rows):
            seen = take(observations, own)
            if self._is_mixed and not isinstance(policy, _EachRow):
                seen = policy.observation_tree.stack(seen)
            chosen = policy.act_rows(rows[own], seen, infos.take(own))
            actions[own] = objects(values_of(policy.action_tree, chosen, len(own)))
        return actions

    def _by_policy(self, rows: Indices) -> Iterable[tuple[BatchPolicy, Indices]]:
        """Each policy that plays some of these rows, with their positions."""
        owners = self._owners[rows]
        for owner in sorted(set(owners.tolist())):
            yield self._policies[owner], (owners == owner).nonzero()[0]


def _for_rows(build: PolicyFactory, agent: Agent, spaces: tuple[Any, Any], rows: list[int]) -> BatchPolicy:
    policy = build(agent, *spaces)
    if isinstance(policy, BatchPolicy):
        return policy
    return _EachRow(*spaces, {rows[0]: policy} | {row: build(agent, *spaces) for row in rows[1:]})


class _EachRow(BatchPolicy):
    """A policy that takes one observation at a time, with an instance for each of its rows."""

    plays_one_agent = True

    def __init__(self, observation_space: Any, action_space: Any, instances: dict[int, Policy]) -> None:
        super().__init__(observation_space, action_space)
        self._instances = instances
        self._seeds: dict[int, int] = {}

    def reset_rows(self, rows: Indices, seeds: Sequence[int]) -> None:
        for row, seed in zip(rows.tolist(), seeds, strict=True):
            self._seeds[row] = seed
            self._instances[row].reset(seed)

    def forget(self, rows: Indices) -> None:
        self.reset_rows(rows, [derived_seeds(self._seeds[row])[0] for row in rows.tolist()])

    def act_rows(self, rows: Indices, observations: Any, infos: Infos) -> Any:
        own = map_arrays(np.ndarray.copy, observations)  # A policy may keep them, or write into them.
        seen = zip(
            rows.tolist(), values_of(self.observation_tree, own, len(rows)), infos.dicts(), strict=True
        )
        return objects([self._instances[row].act(observation, info) for row, observation, info in seen])
