"""The episodes of a checkpoint's evaluation, which are kept beside it for replays and reports."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from simdeck.config import Config
from simdeck.experiments.episode import EpisodeResult, from_line, to_line
from simdeck.experiments.folders import json_text
from simdeck.experiments.provenance import stored_data, stored_result
from simdeck.experiments.trained.checkpoints import Checkpoint
from simdeck.stored import Format, write_atomically

_FILE = "evaluation.json"
_FORMAT = Format("a checkpoint's evaluation")


@dataclass(frozen=True)
class Evaluation:
    """What `evaluation.json` holds."""

    env: dict[str, Any]
    """The `env` section as it was evaluated."""
    episodes: list[EpisodeResult]


def write_evaluation(checkpoint: Checkpoint, config: Config, results: Sequence[EpisodeResult]) -> None:
    """Keep the episodes that `config` has played with this checkpoint."""
    episodes = [to_line(stored_result(result, config)) for result in results]
    content = {"format": _FORMAT.number, "env": stored_data(config)["env"], "episodes": episodes}
    write_atomically(checkpoint.folder / _FILE, json_text(content))


def read_evaluation(checkpoint: Checkpoint) -> Evaluation | None:
    """None if it was not evaluated, or by a release that kept only the means and the returns."""
    path = checkpoint.folder / _FILE
    if not path.is_file():
        return None
    return _FORMAT.read(path, lambda data: Evaluation(data["env"], list(map(from_line, data["episodes"]))))
