"""What a suite's results hold. These classes are the format of `results.json` and of `cells.jsonl`."""

import math
from pathlib import Path
from typing import Any, Literal

from simdeck.experiments.episode import columns
from simdeck.experiments.journal import Journal
from simdeck.experiments.scores import AgentScore, Estimate, Stored
from simdeck.experiments.statistics import Interval
from simdeck.stored import MIB, Format

RESULTS = "results.json"
RESULTS_FORMAT = Format("the results.json of a suite", max_bytes=1024 * MIB)
_CELL_FORMAT = Format("a cell of a suite", max_bytes=1024 * MIB)

Status = Literal["ok", "failed", "unavailable", "pending"]


class Episodes(Stored):
    """A value for each episode, seed by seed."""

    returns: list[float]
    lengths: list[int | float]
    steps_per_second: list[float]
    """Over the time spent in the episode's reset and steps."""
    measures: dict[str, list[float]]
    agent_returns: dict[str, list[float]] = {}


class CurvePoint(Stored):
    """A point of a learning curve: from the training's own episodes, or from an evaluation along the way."""

    kind: Literal["train", "eval"]
    steps: int
    mean_return: float
    measures: dict[str, float] = {}


class Training(Stored):
    """One seed of a sweep's cell: how its agent was trained, and that agent's means when it was measured."""

    seed: int
    folder: str
    """Within the suite's folder."""
    steps: int
    seconds: float
    mean_return: float
    mean_length: float
    measures: dict[str, float]
    agent_returns: dict[str, float]
    curve: list[CurvePoint]


class Measurement(Stored):
    """A cell's figures. Its intervals are over `trainings` if it has any, and otherwise over episodes."""

    env: str
    engine: str
    env_options: dict[str, Any] | None = None
    """The `env` section as it was measured. None where an earlier release kept none."""
    seeds: list[int]
    mean_return: Estimate
    iqm_return: Estimate
    mean_length: float
    measures: dict[str, float]
    measure_intervals: dict[str, Interval | None] = {}
    agents: dict[str, AgentScore] = {}
    """Empty for a single-agent env."""
    steps_per_second: float
    reset_ms: float
    """The median."""
    step_ms: dict[str, float]
    """By percentile: `p50`, `p95` and `p99`."""
    peak_memory_mb: float = 0.0
    digest: str
    versions: dict[str, str]
    episodes: Episodes
    trainings: list[Training] = []

    def measure_estimates(self) -> dict[str, Estimate]:
        intervals = self.measure_intervals
        return {
            name: Estimate(value=mean, interval=intervals.get(name)) for name, mean in self.measures.items()
        }

    def samples(self) -> Episodes:
        """The independent values that tests compare: one for each trained agent, or else for each episode."""
        if not self.trainings:
            return self.episodes
        return Episodes(
            returns=[each.mean_return for each in self.trainings],
            lengths=[each.mean_length for each in self.trainings],
            steps_per_second=[],
            measures=columns(each.measures for each in self.trainings),
            agent_returns=columns(each.agent_returns for each in self.trainings),
        )


class CellResult(Stored):
    """A cell with its measurement, or with the cause of having none."""

    name: str
    config: str
    policy: str
    matrix: dict[str, str]
    fingerprint: str
    task: str | None = None
    """A hash of the config's env and wrappers. None where an earlier release recorded none."""
    files: dict[str, str] | None = None
    """The SHA-256 of each file that the cell names, by the config's key. None likewise."""
    status: Status
    cause: str | None = None
    measurement: Measurement | None = None

    @property
    def checked_status(self) -> Status:
        """The status, but `failed` if a figure is not finite, which earlier releases stored as `ok`."""
        found = self.measurement
        finite = found is None or all(map(math.isfinite, (found.mean_return.value, *found.measures.values())))
        return self.status if finite else "failed"


class Results(Stored):
    """A whole suite's results."""

    format: int = RESULTS_FORMAT.number
    suite: str
    started: str
    machine: str
    cells: list[CellResult]


class FinishedCell(Stored):
    """A line of `cells.jsonl`."""

    format: int = _CELL_FORMAT.number
    cell: CellResult


def cell_journal(folder: Path) -> Journal:
    """The cells that have finished since `results.json` was last written."""
    return Journal(folder / "cells.jsonl", _CELL_FORMAT)


def read_results(source: Path) -> Results:
    """Read a `results.json`; or a suite's folder, with the cells that a killed suite had yet to put there."""
    if not source.is_dir():
        return RESULTS_FORMAT.read(source, Results.model_validate)
    results = RESULTS_FORMAT.read(source / RESULTS, Results.model_validate)
    newer = {
        line.cell.fingerprint: line.cell for line in cell_journal(source).read(FinishedCell.model_validate)
    }
    results.cells = [newer.get(cell.fingerprint, cell) for cell in results.cells]
    return results
