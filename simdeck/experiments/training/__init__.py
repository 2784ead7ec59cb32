"""Train with another library's algorithm, from a config into a run folder."""

from simdeck.lazy import lazy_exports

__all__ = ["train"]
# Lazy, since `run` reads checkpoints, and training evaluates through `run`.
__getattr__, __dir__ = lazy_exports(__name__, {"train": "session"})
