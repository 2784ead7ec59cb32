"""Train with another library's algorithm, from a config into a run folder."""

from typing import Any

__all__ = ["train"]


def __getattr__(name: str) -> Any:
    # Lazy, since `run` reads checkpoints, and training evaluates through `run`.
    if name == "train":
        from simdeck.experiments.training.session import train

        return train
    raise AttributeError(name)
