"""Records what each agent saw and did in an episode, and keeps it in a file until it is in a dataset."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from numbers import Number
from pathlib import Path
from typing import Any

import numpy as np

from simdeck.core.spaces import Tree, part_name
from simdeck.core.step import Agent, Outcome, Outcomes
from simdeck.errors import BadResultError
from simdeck.experiments.folders import json_text
from simdeck.stored import Format, replacing
from simdeck.workers.protocol import Description

DATASETS = "datasets"
RECORDED = Path(DATASETS, ".episodes")
_FORMAT = Format("a recorded episode")


@dataclass
class Trajectory:
    """One agent's steps from a reset to its end. Observations and actions are a column for each leaf."""

    agent: str
    seed: int | None
    options: dict[str, Any] | None
    observations: list[Any]
    actions: list[Any]
    rewards: Any = field(default_factory=list)
    terminations: Any = field(default_factory=list)
    truncations: Any = field(default_factory=list)
    infos: dict[str, Any] = field(default_factory=dict)
    """The entries that hold numbers of one shape, at the reset and at every step."""


class Recorder:
    """Collects the trajectories of one episode. It copies what it is given, since envs reuse their arrays."""

    def __init__(self, env: Description) -> None:
        self._observations = {agent: Tree(space) for agent, space in env.observation_spaces.items()}
        self._actions = {agent: Tree(space) for agent, space in env.action_spaces.items()}
        self._open: dict[Agent, Trajectory] = {}
        self._all: list[Trajectory] = []

    def start(self, outcomes: Outcomes, seed: int | None, options: dict[str, Any] | None) -> None:
        """Record a reset."""
        self._open = {}
        for agent, outcome in outcomes.items():
            if agent in self._observations:
                self._begin(agent, outcome, seed, options)

    def act(self, actions: dict[Agent, Any]) -> None:
        """Record the actions of the next step."""
        for agent, action in actions.items():
            _append(self._open[agent].actions, self._actions[agent], action, f"the action of {agent}")

    def add(self, outcomes: Outcomes) -> None:
        """Record a step's outcomes."""
        for agent, outcome in outcomes.items():
            if trajectory := self._open.get(agent):
                self._observe(agent, trajectory, outcome)
                trajectory.rewards.append(float(outcome.reward))
                trajectory.terminations.append(bool(outcome.terminated))
                trajectory.truncations.append(bool(outcome.truncated))
                if outcome.done:
                    del self._open[agent]
            elif agent in self._observations and not outcome.done:  # It has joined in mid-episode.
                self._begin(agent, outcome, None, None)

    def save(self, run_folder: Path, episode: int) -> None:
        """Write the trajectories that have a step, whole or not at all."""
        heads, arrays = [], {}
        for number, each in enumerate(each for each in self._all if each.rewards):
            heads.append(
                {"agent": each.agent, "seed": each.seed, "options": each.options, "infos": list(each.infos)}
            )
            # An agent that the env drops without an ending has one action that nothing answered.
            actions = [column[: len(each.rewards)] for column in each.actions]
            parts = [each.rewards, each.terminations, each.truncations, *each.infos.values()]
            for index, column in enumerate([*each.observations, *actions, *parts]):
                arrays[f"{number}.{index}"] = np.stack(column)
        head = json_text({"format": _FORMAT.number, "trajectories": heads})
        (run_folder / RECORDED).mkdir(parents=True, exist_ok=True)
        with replacing(_file(run_folder, episode)) as partial, partial.open("wb") as file:
            np.savez_compressed(file, head=head, **arrays)  # type: ignore[arg-type]

    def _begin(
        self, agent: Agent, outcome: Outcome, seed: int | None, options: dict[str, Any] | None
    ) -> None:
        observations: list[list[Any]]
        actions: list[list[Any]]
        observations, actions = (
            [[] for _ in tree[agent].paths] for tree in (self._observations, self._actions)
        )
        trajectory = Trajectory(str(agent), seed, options, observations, actions)
        trajectory.infos = {key: [] for key in outcome.info if isinstance(key, str) and key.isidentifier()}
        self._observe(agent, trajectory, outcome)
        self._open[agent] = trajectory
        self._all.append(trajectory)

    def _observe(self, agent: Agent, trajectory: Trajectory, outcome: Outcome) -> None:
        _append(trajectory.observations, self._observations[agent], outcome.observation, "the observation")
        for key, column in list(trajectory.infos.items()):
            value = outcome.info.get(key)
            value = np.array(value if isinstance(value, Number | np.ndarray | np.bool_) else None)
            if value.dtype.kind in "biuf" and value.size and (not column or value.shape == column[0].shape):
                column.append(value)
            else:
                del trajectory.infos[key]


def read_trajectories(
    run_folder: Path, episode: int, leaves: dict[str, tuple[int, int]]
) -> Iterator[Trajectory]:
    """What `Recorder.save` wrote. `leaves` counts the leaves of each agent's observation and action."""
    path = _file(run_folder, episode)
    with np.load(path) as arrays:
        for number, head in enumerate(
            _FORMAT.parse(str(arrays["head"]), path, lambda data: data["trajectories"])
        ):
            seen, taken = leaves[head["agent"]]
            columns = [arrays[f"{number}.{index}"] for index in range(seen + taken + 3 + len(head["infos"]))]
            rewards, terminations, truncations, *infos = columns[seen + taken :]
            yield Trajectory(
                *(head["agent"], head["seed"], head["options"], columns[:seen], columns[seen : seen + taken]),
                *(rewards, terminations, truncations, dict(zip(head["infos"], infos, strict=True))),
            )


def _file(run_folder: Path, episode: int) -> Path:
    return run_folder / RECORDED / f"{episode}.npz"


def _append(columns: list[list[Any]], tree: Tree, value: Any, what: str) -> None:
    """Each leaf takes its space's dtype, unless that would round it: the env was given the exact value."""
    try:
        leaves = tree.flatten(value)
    except (KeyError, IndexError, TypeError):
        raise BadResultError(
            f"run.dataset: {what} lacks parts of its space, so it cannot be stored"
        ) from None
    for column, leaf, path, shape, dtype in zip(
        columns, leaves, tree.paths, tree.shapes, tree.dtypes, strict=True
    ):
        exact = np.array(leaf)
        if not dtype.hasobject:
            if exact.dtype.kind not in "biuf" or exact.size != math.prod(shape):
                raise BadResultError(
                    f"run.dataset: {what}{part_name(path)} is not {dtype} {shape}, as its space says"
                )
            exact = exact.reshape(shape)
            if exact.dtype != dtype and np.array_equal(cast := exact.astype(dtype), exact):
                exact = cast
        column.append(exact)
