"""Learners: the adapters for libraries that train, and what a learner of your own is written against."""

from typing import TYPE_CHECKING

from simdeck.lazy import lazy_exports

if TYPE_CHECKING:
    from simdeck.learners.base import ActorState, Learner, Task
    from simdeck.learners.experience import Experience

__all__ = ["ActorState", "Experience", "Learner", "Task"]

if not TYPE_CHECKING:  # Validating a config reads `builtin`, and needs none of these.
    __getattr__, __dir__ = lazy_exports(
        __name__, {"ActorState": "base", "Experience": "experience", "Learner": "base", "Task": "base"}
    )
