"""What training asks of a learner."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from gymnasium import Space
from numpy.typing import NDArray

from simdeck.config.train import TrainOptions
from simdeck.core.rows import Indices
from simdeck.errors import ConfigError
from simdeck.learners.experience import Experience
from simdeck.learners.inputs import Input, NetworkInput, RawInput
from simdeck.registry import import_object
from simdeck.registry.learners import LEARNER_REGISTRY, LearnerRecord


@dataclass(frozen=True)
class Task:
    """What is to be learnt, and how: the `train` section, and the spaces of one learning agent."""

    options: TrainOptions
    observation_space: Space[Any]
    """The env's own. The learner's observations are in `input.space`."""
    action_space: Space[Any]
    rows: int = 1
    """How many agents act at once, over all the envs."""
    multi_agent: bool = False
    ignores_layout: bool = False
    """Whether images count as (H, W, C) whatever is declared, as for some checkpoints of format 1."""
    agents: tuple[str, ...] = ()
    """The learning agents, in the order of an env's rows; empty for an env with one agent."""
    state_size: int = 0
    """How many numbers an env's global state has, if the algorithm uses it."""
    group: str | None = None
    """For an actor, the one of `train.groups` whose policy is wanted."""

    def rows_by_group(self) -> dict[str, Indices]:
        """The rows of each policy. Without `train.groups` there is one, called `others`."""
        groups = np.resize([self.options.group_of(agent) for agent in self.agents or [""]], self.rows)
        return {name: np.flatnonzero(groups == name) for name in dict.fromkeys(groups.tolist())}

    @property
    def record(self) -> LearnerRecord:
        return LEARNER_REGISTRY.record(self.options.library)

    @cached_property
    def input(self) -> Input:
        """What turns the env's observations into the kind that the learner's record asks for."""
        if (kind := self.record.input) == "raw":
            return RawInput(self.observation_space)
        return NetworkInput(
            self.observation_space, keep_bytes=kind == "byte_images", ignore_layout=self.ignores_layout
        )

    @cached_property
    def hyperparameters(self) -> Any:
        """`train.hyperparameters`, as the record's `options` class if it has one."""
        given, model = self.options.hyperparameters, self.options.hyperparameter_model
        return model.parse(given) if model else given


@dataclass
class ActorState:
    """What an actor knows of one agent's episode, apart from the observation."""

    deterministic: bool
    """Whether to take the best action, or else to sample one."""
    random: np.random.Generator
    """Seeded for the episode. An actor that samples draws from this alone."""
    action_mask: Callable[[], NDArray[np.bool_] | None] = lambda: None
    """Call it for the actions that are allowed now; None if the env does not say."""
    memory: Any = None
    """The actor's own, such as a recurrent state. None at the start of an episode."""


Actor = Callable[[Any, ActorState], Any]
"""A trained policy: from one observation, as the learner takes it, to an action."""


@dataclass
class ActorRows:
    """What a batch actor knows of its rows, apart from the observations. Each array has a row for each."""

    draws: NDArray[np.float64] | None
    """`flatdim(action_space)` numbers from 0 to 1, by each episode's own seed; None for the best actions."""
    action_masks: NDArray[np.bool_] | None
    """Which actions are allowed now; None if the env does not say."""
    memory: tuple[NDArray[Any], ...]
    """The actor's own, such as a recurrent state: empty at first, and zeros where an episode starts."""


BatchActor = Callable[[Any, ActorRows], Any]
"""As `Actor`, with a row for each agent."""


class Normaliser(NamedTuple):
    """A frozen `normalize_observation`, which an exported policy holds."""

    part: str
    """The keys of the part that it changes, joined by dots; empty for the whole observation."""
    mean: NDArray[np.float64]
    spread: NDArray[np.float64]
    clip: float


ScalarLog = Callable[[str, float, int], None]
"""Takes a name, a value and the steps so far, for TensorBoard."""


class Learner(ABC):
    """Base class of what trains a policy. simdeck keeps the curve, checkpoints and evaluations around it.

    Args:
        task: What is to be learnt.
        experience: The envs, which have not been reset yet.
        log: Where the learner's own scalars go.
        folder: The run folder.
        seed: For the learner and for its first reset. It differs each time that a run is resumed.
    """

    def __init__(self, task: Task, experience: Experience, log: ScalarLog, folder: Path, seed: int) -> None:
        self.task = task
        self.experience = experience
        self.log = log
        self.folder = folder
        self.seed = seed

    @classmethod
    def check_options(cls, options: TrainOptions) -> None:
        """Raise `ConfigError` for what is wrong on any env. A learner that uses a device overrides this."""
        if options.device != "auto" or options.threads:
            raise ConfigError(f"train.library {options.library} uses neither train.device nor train.threads")

    @classmethod
    def wanted_rows(cls, options: TrainOptions) -> int:
        """How many agents should act at once. It decides the envs where `vector.num_envs` is unset."""
        return 1

    @classmethod
    def wanted_envs(cls, options: TrainOptions, agent_count: int) -> int:
        """How many envs of so many learning agents there should be. By default, enough for `wanted_rows`."""
        return math.ceil(cls.wanted_rows(options) / agent_count)

    @classmethod  # noqa: B027
    def check(cls, task: Task) -> None:
        """Raise `ConfigError` for spaces that the learner cannot take, and for what does not fit them."""

    @abstractmethod
    def learn(self, between_updates: Callable[[], None]) -> None:
        """Train until `experience.steps` reaches `train.steps`. Call `between_updates` before each batch."""

    @abstractmethod
    def save(self, folder: Path) -> None:
        """Write all that `load` and `load_actor` need into an empty folder."""

    @abstractmethod
    def load(self, folder: Path, steps: int) -> None:
        """Go on from what `save` wrote after that many steps."""

    def load_weights(self, folder: Path) -> None:
        """Start a new run from another run's policy, for `train.start_from`."""
        self.load(folder, 0)

    @abstractmethod
    def weights(self) -> dict[str, Any]:
        """The policy's arrays by name. No checkpoint is written unless they are all finite."""

    def close(self) -> None:  # noqa: B027
        """Release what the learner holds. The envs are closed for it."""

    @classmethod
    @abstractmethod
    def load_actor(cls, task: Task, folder: Path) -> Actor:
        """The policy that `save` wrote. Several agents and episodes may share it."""

    @classmethod
    def load_batch_actor(cls, task: Task, folder: Path, deterministic: bool) -> BatchActor | None:
        """The same policy for many rows in one call. By default there is none, and `load_actor` serves."""
        return None

    @classmethod
    def export(cls, folder: Path, group: str | None, normalisers: list[Normaliser]) -> bytes:
        """The policy that `save` wrote as an ONNX file, which first applies the normalisers."""
        raise ConfigError(f"{folder} cannot be exported; only train.library simdeck writes ONNX")


def learner_class(options: TrainOptions) -> type[Learner]:
    """The learner that `train.library` names, imported.

    Raises:
        ConfigError: If there is no such learner, or it has no such algorithm.
        UnavailableError: If what they require is not installed.
    """
    record, algorithm = options.declared()
    record.requires.require(f"train.library {options.library}")
    algorithm.requires.require(f"train.algorithm {options.algorithm}")
    found = import_object(algorithm.target) if algorithm.target else record.load()
    if not (isinstance(found, type) and issubclass(found, Learner)):
        raise ConfigError(f"train.library: {options.library} is {found!r}, not a simdeck.learners.Learner")
    return found
