"""What each agent saw and did in an episode, and the file that keeps it until it is in a dataset."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from simdeck.experiments.folders import json_text
from simdeck.stored import Format, replacing

DATASETS = "datasets"
RECORDED = Path(DATASETS, ".episodes")
_FORMAT = Format("a recorded episode", 2, migrations={1: lambda head: head})


@dataclass
class Trajectory:
    """One agent's steps in one trip, life or game. Observations and actions are a column for each leaf."""

    agent: str
    seed: int | None
    options: dict[str, Any] | None
    observations: list[Any]
    actions: list[Any]
    rewards: Any
    terminations: Any
    truncations: Any
    infos: dict[str, Any]
    """The entries that hold numbers of one shape, at the reset and at every step."""

    @property
    def columns(self) -> list[Any]:
        ends = self.rewards, self.terminations, self.truncations
        return [*self.observations, *self.actions, *ends, *self.infos.values()]


def write_trajectories(run_folder: Path, episode: int, trajectories: list[Trajectory]) -> None:
    """Write an episode's file, whole or not at all. It has a head, and the bytes of all columns in turn."""
    heads = [
        {
            "agent": each.agent,
            "seed": each.seed,
            "options": each.options,
            "infos": list(each.infos),
            "columns": [(column.dtype.str, column.shape) for column in each.columns],
        }
        for each in trajectories
    ]
    head = json_text({"format": _FORMAT.number, "trajectories": heads}).encode()
    data = b"".join([np.ascontiguousarray(column).data for each in trajectories for column in each.columns])
    # Pictures shrink to a small part of their size. Floats hardly shrink, and take long to try.
    has_pictures = any(leaf.dtype == np.uint8 for each in trajectories for leaf in each.observations)
    (run_folder / RECORDED).mkdir(parents=True, exist_ok=True)
    with replacing(_file(run_folder, episode)) as partial, partial.open("wb") as file:
        save = np.savez_compressed if has_pictures else np.savez
        save(file, head=head, data=np.frombuffer(data, np.uint8))


def read_trajectories(
    run_folder: Path, episode: int, leaves: dict[str, tuple[int, int]]
) -> Iterator[Trajectory]:
    """What `write_trajectories` wrote. `leaves` counts the leaves of each agent's observation and action."""
    path = _file(run_folder, episode)
    with np.load(path) as arrays:
        heads = _FORMAT.parse(arrays["head"].item(), path, lambda data: data["trajectories"])
        columns = _columns(arrays, heads)
        for head in heads:
            observations, actions = ([next(columns) for _ in range(count)] for count in leaves[head["agent"]])
            ends = next(columns), next(columns), next(columns)
            infos = {key: next(columns) for key in head["infos"]}
            yield Trajectory(
                head["agent"], head["seed"], head["options"], observations, actions, *ends, infos
            )


def _columns(arrays: Any, heads: list[dict[str, Any]]) -> Iterator[Any]:
    if "data" not in arrays:  # Format 1 has an array for each column, in the same order.
        yield from (arrays[name] for name in arrays if name != "head")
        return
    data, offset = arrays["data"], 0
    for head in heads:
        for dtype, shape in head["columns"]:
            column = np.frombuffer(data, dtype, math.prod(shape), offset).reshape(shape)
            offset += column.nbytes
            yield column


def _file(run_folder: Path, episode: int) -> Path:
    return run_folder / RECORDED / f"{episode}.npz"
