"""What training asks of a library, and the pairings that no library can make work."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import psutil
from gymnasium import Space, spaces

from simdeck.config.train import TrainOptions
from simdeck.errors import ConfigError
from simdeck.learners.experience import Experience
from simdeck.learners.inputs import NetworkInput
from simdeck.libraries import DING, SB3

Actor = Callable[[Any, bool], Any]
"""From a network's input, and whether to take the best action, to an action."""


@dataclass(frozen=True)
class Task:
    """What is to be learnt, and how."""

    options: TrainOptions
    observation_space: Space[Any]
    action_space: Space[Any]
    rows: int = 1
    """How many agents act at once, over all the envs."""
    multi_agent: bool = False

    def network_input(self) -> NetworkInput:
        return NetworkInput(self.observation_space, keep_bytes=self.options.library == "sb3")


class Learner(Protocol):
    """Each library's module has one, named `Learner`."""

    package: str

    def __init__(self, task: Task, experience: Experience, writer: Any, folder: Path, seed: int) -> None: ...

    @staticmethod
    def check_names(options: TrainOptions) -> None:
        """Refuse the hyperparameters that are wrong on any env."""

    @staticmethod
    def check(task: Task) -> None:
        """Refuse the spaces that the library cannot take, and what does not fit them."""

    def learn(self, between_updates: Callable[[], None]) -> None: ...

    def save(self, folder: Path) -> None: ...

    def load(self, folder: Path, steps: int) -> None: ...

    def close(self) -> None: ...

    @staticmethod
    def load_actor(task: Task, folder: Path) -> Actor:
        """On the CPU. It unpickles no code."""


def learner_type(library: str) -> type[Learner]:
    if library == "ding":
        DING.require("train.library ding")
    else:
        SB3.require("train.library sb3")
    learner: type[Learner] = import_module(f"{__package__}.{library}_learner").Learner
    return learner


@contextmanager
def torch_threads(count: int) -> Iterator[None]:
    import torch

    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def check_actions(task: Task, also_for_ppo: tuple[type, ...]) -> None:
    """Every library's DQN takes Discrete actions, and its PPO those and a Box."""
    space, options = task.action_space, task.options
    ppo_kinds = (spaces.Discrete, spaces.Box, *also_for_ppo)
    kinds = ppo_kinds if options.algorithm == "ppo" else (spaces.Discrete,)
    if not isinstance(space, kinds):
        found = "continuous" if isinstance(space, spaces.Box) else f"a {type(space).__name__}"
        remedy = (
            "set train.algorithm=ppo"
            if isinstance(space, ppo_kinds)
            else "add a wrapper that makes them simpler"
        )
        wanted = " or ".join(kind.__name__ for kind in kinds)
        raise ConfigError(
            f"{options.library}'s {options.algorithm} needs {wanted} actions, "
            f"and this env's are {found}; {remedy}"
        )
    if np.any(getattr(space, "start", 0)):
        raise ConfigError(f"{options.library} counts actions from 0, and this env's are {space}")
    if isinstance(space, spaces.Box) and not (space.is_bounded() and np.issubdtype(space.dtype, np.floating)):
        raise ConfigError(f"ppo needs continuous actions to be floats with finite bounds, not {space}")
    if len(space.shape or ()) > 1:
        raise ConfigError(f"ppo needs actions with one axis, not {space}")


def check_memory(task: Task, observations: int, option: str) -> None:
    """Buffers take memory as they fill, so the system would end the run hours later."""
    needed_gb = observations * task.network_input().size_bytes / 1e9
    if needed_gb > (total_gb := psutil.virtual_memory().total / 1e9):
        raise ConfigError(
            f"train.hyperparameters.{option}: the buffer would take {needed_gb:,.0f} GB, and this machine "
            f"has {total_gb:,.0f} GB; lower it, or make the observations smaller with the wrapper resize"
        )
