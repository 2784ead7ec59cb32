"""Learners: the adapters for libraries that train, and what a learner of your own is written against."""

from typing import TYPE_CHECKING

from lazy_loader import attach as _attach

if TYPE_CHECKING:
    from simdeck.learners.base import ActorRows, ActorState, Learner, Task
    from simdeck.learners.experience import Experience

__all__ = ["ActorRows", "ActorState", "Experience", "Learner", "Task"]

if not TYPE_CHECKING:  # Validating a config reads `builtin`, and needs none of these.
    __getattr__, __dir__, _ = _attach(
        __name__,
        submod_attrs={"base": ["ActorRows", "ActorState", "Learner", "Task"], "experience": ["Experience"]},
    )
