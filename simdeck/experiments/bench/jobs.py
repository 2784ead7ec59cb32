"""The two kinds of work that a suite hands to a process of its own, and what comes back."""

import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from simdeck.config.tree import Node
from simdeck.experiments.bench.results import Measurement

TRAININGS = "trainings"


@dataclass(frozen=True)
class MeasureJob:
    """Play a cell's episodes for each of its seeds."""

    tree: Node
    seeds: tuple[int, ...]
    """Empty for the config's own seed."""
    folder: Path
    """For videos, datasets and logs, if the config asks for any."""
    timeout_s: float
    contestant: Node | None = None
    """In a sweep, the cell's entry of `policies`."""
    trainings: Path | None = None
    """The folder that holds a training for each seed, if the cell has trained."""
    import_path: list[str] = field(default_factory=lambda: list(sys.path))


@dataclass(frozen=True)
class TrainJob:
    """Train one seed of a sweep's cell into `folder`, or go on with the training that is there."""

    tree: Node
    seed: int
    folder: Path
    import_path: list[str] = field(default_factory=lambda: list(sys.path))


Job = MeasureJob | TrainJob


@dataclass(frozen=True)
class JobResult:
    """How a job ended."""

    status: Literal["ok", "failed", "unavailable"]
    cause: str | None = None
    measurement: Measurement | None = None
    frame: bytes | None = None
    """A picture of the env, as PNG."""


def seed_folder(parent: Path, seed: int) -> Path:
    return parent / f"seed-{seed}"
