"""What a sweep adds to a suite: training each seed, playing the agents, and reading their curves."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from simdeck.config import Config
from simdeck.config.load import merged
from simdeck.config.overrides import apply_parsed
from simdeck.config.run import OTHERS
from simdeck.config.train import default_library
from simdeck.config.tree import Node
from simdeck.config.validate import validate
from simdeck.config.variables import escaped
from simdeck.experiments.bench.jobs import JobResult, TrainJob
from simdeck.experiments.bench.results import CurvePoint
from simdeck.experiments.bench.suite import TRAINED, Cell, policy_changes
from simdeck.experiments.run import SUMMARY
from simdeck.experiments.trained.history import History
from simdeck.experiments.trained.plan import evaluation_config
from simdeck.workers.executors.process import usable_cores


def seeds_to_train(cell: Cell) -> tuple[int, ...]:
    """The suite's seeds, or else the config's own."""
    return cell.seeds or (_written(cell, "seed", default=0),)


def cores_needed(cell: Cell) -> int:
    """About how many cores one training keeps busy. The learner and its workers take turns."""
    algorithm = _written(cell, "train", "algorithm", default="ppo")
    wants_many = _written(cell, "train", "library", default=default_library(algorithm)) == "simdeck"
    envs = _written(cell, "vector", "num_envs", default=usable_cores() if wants_many else 1)
    workers = min(envs, _written(cell, "vector", "workers", default=envs))
    if _written(cell, "vector", "executor", default="") in ("serial", "ray"):
        workers = 0
    return int(max(1, workers, _written(cell, "train", "threads", default=1)))


def is_finished(training: Path) -> bool:
    return (training / SUMMARY).exists()


def train_seed(job: TrainJob) -> JobResult:
    """Train, or go on from the last checkpoint in the job's folder."""
    from simdeck.experiments.training import train

    train(replace(validate(job.tree), seed=job.seed), out=job.folder, resume=True)
    return JobResult("ok")


def contest_config(config: Config, contestant: Node, training: Path | None) -> Config:
    """What measures a sweep's cell: the training's evaluation, played by the cell's entry of `policies`."""

    def resolved(name: Node) -> Node:
        return name.holding(escaped(str(training))) if name.value == TRAINED else name

    (_, names), *options = policy_changes(contestant)
    by_agent = isinstance(names.value, dict)
    if by_agent:
        names = replace(names, value={agent: resolved(name) for agent, name in names.value.items()})
    changes = [("run.policy", names if by_agent else resolved(names)), *options]
    own = validate(apply_parsed(merged(config)[0], changes)).run
    played = evaluation_config(config, "random" if by_agent else own.choices()[OTHERS].name)
    kept = own.model_dump(include={"episodes", "videos", "show_observations", "policy_options"})
    if by_agent:
        kept |= {"policy": own.policy, "scored_agents": own.scored_agents}
    elif isinstance(played.run.policy, dict):  # The learning agents are the others, beside the opponents.
        kept["policy_options"] = {OTHERS: own.policy_options}
    return replace(played, run=played.run.model_copy(update=kept))


def read_curve(training: Path) -> list[CurvePoint]:
    """The points of a training's `progress.jsonl` that have a return."""
    history = History(training)
    points = (point for kind in ("train", "eval") for point in history.of(kind))
    return [CurvePoint.model_validate(point) for point in points if point.get("mean_return") is not None]


def _written(cell: Cell, *key: str, default: Any) -> Any:
    """A value of the cell's unvalidated config; `default` unless it has the default's type."""
    node = cell.expanded
    for part in key:
        node = node and node.child(part)
    return node.value if node and isinstance(node.value, type(default)) else default
