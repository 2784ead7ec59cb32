"""The registry of learners: what `train.library` names, and what each declares without being imported."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from gymnasium import Space, spaces

from simdeck.errors import ConfigError, did_you_mean
from simdeck.registry.options import Options
from simdeck.registry.records import Record, Requirements
from simdeck.registry.registry import Registry

Ability = Literal["cost_limit", "groups", "count"]
"""The options of `train` that only some algorithms honour."""


@dataclass(frozen=True, kw_only=True)
class Algorithm:
    """One value of `train.algorithm`."""

    actions: tuple[type[Space[Any]], ...] = (spaces.Discrete,)
    """The kinds of action space that it learns."""
    stochastic: bool = True
    """Whether its policy has a distribution to sample, as against only a best action."""
    requires: Requirements = field(default_factory=Requirements)
    """What it needs beyond its learner's requirements."""
    takes: tuple[Ability, ...] = ()
    """Which of `train.cost_limit`, `train.groups` and `train.count` it honours. The others are refused."""
    uses_state: bool = False
    """Whether it needs the env's global state."""
    target: str | None = None
    """The import path of its `Learner` class, if that is not the library's."""
    options: type[Options] | None = None
    """What checks its hyperparameters, if that is not the library's."""


@dataclass(frozen=True, kw_only=True)
class LearnerRecord(Record):
    """A training library. `target` is its `Learner` class, and `options` checks the hyperparameters."""

    algorithms: Mapping[str, Algorithm]
    """By name."""
    imported_algorithm: Algorithm | None = None
    """What holds for an algorithm that is given as an import path; None if the learner takes none."""
    requires: Requirements = field(default_factory=Requirements)
    input: Literal["floats", "byte_images", "raw"] = "floats"
    """What it is given as observations: float32 images with their channels first and one vector; the same,
    but with images of bytes left unscaled; or the env's own."""
    distributions: tuple[str, ...] = ()
    """The installed packages whose versions a run's summary records."""

    def algorithm(self, name: str) -> Algorithm:
        """What is declared for an algorithm. Raises `ConfigError` if the learner has none of that name."""
        if name in self.algorithms:
            return self.algorithms[name]
        if self.imported_algorithm and {".", ":"} & set(name):
            return self.imported_algorithm
        choices = ", ".join(self.algorithms) + (", or give an import path" if self.imported_algorithm else "")
        hint = did_you_mean(name, self.algorithms)
        raise ConfigError(f"no algorithm {name!r}{hint or f'; choose from {choices}'}")


LEARNER_REGISTRY = Registry(
    "learner", LearnerRecord, builtin="simdeck.learners.builtin:records", plugins="simdeck.learners"
)
