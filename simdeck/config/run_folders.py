"""Tells the config that a run or a training saved from one that a user wrote."""

from pathlib import Path

from simdeck.config.tree import Node

RUN_CONFIG = "config.yaml"
_RUN_RECORDS = ("episodes.jsonl", "progress.jsonl", "summary.json")


def was_stored(node: Node) -> bool:
    """Whether a value was read from the config that a run or a training saved."""
    return node.origin.line is not None and is_a_runs_config(Path(node.origin.source))


def is_a_runs_config(path: Path) -> bool:
    return path.name == RUN_CONFIG and any(path.with_name(each).exists() for each in _RUN_RECORDS)
