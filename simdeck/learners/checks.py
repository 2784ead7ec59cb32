"""Refusals that all learners share: actions that an algorithm cannot learn, and buffers that cannot fit."""

import math
from typing import Any

import numpy as np
import psutil
from gymnasium import Space, spaces

from simdeck.core.spaces import Tree
from simdeck.errors import ConfigError
from simdeck.learners.base import Task


def check_actions(task: Task) -> None:
    """Refuse an action space that is not of a kind that the algorithm declares."""
    space, options = task.action_space, task.options
    record, algorithm = options.declared()
    if not isinstance(space, algorithm.actions):
        found = "continuous" if isinstance(space, spaces.Box) else f"a {type(space).__name__}"
        able = [name for name, other in record.algorithms.items() if isinstance(space, other.actions)]
        remedy = f"set train.algorithm={able[0]}" if able else "add a wrapper that makes them simpler"
        wanted = " or ".join(kind.__name__ for kind in algorithm.actions)
        raise ConfigError(
            f"{options.library}'s {options.algorithm} needs {wanted} actions, "
            f"and this env's are {found}; {remedy}"
        )


def check_network_actions(task: Task) -> None:
    """Refuse actions that are not a network's usual output: one axis, counted from 0 or within bounds."""
    space, options = task.action_space, task.options
    if np.any(getattr(space, "start", 0)):
        raise ConfigError(f"{options.library} counts actions from 0, and this env's are {space}")
    if isinstance(space, spaces.Box) and not (space.is_bounded() and np.issubdtype(space.dtype, np.floating)):
        raise ConfigError(
            f"{options.algorithm} needs continuous actions to be floats with finite bounds, not {space}"
        )
    if len(space.shape or ()) > 1:
        raise ConfigError(f"{options.algorithm} needs actions with one axis, not {space}")


def check_memory(task: Task, observations: int, option: str) -> None:
    """Refuse a buffer larger than memory. It takes memory as it fills, so it would fail only hours later."""
    needed_gb = observations * _size_bytes(task.input.space) / 1e9
    if needed_gb > (total_gb := psutil.virtual_memory().total / 1e9):
        raise ConfigError(
            f"train.hyperparameters.{option}: the buffer would take {needed_gb:,.0f} GB, and this machine "
            f"has {total_gb:,.0f} GB; lower it, or make the observations smaller with the wrapper resize"
        )


def _size_bytes(space: Space[Any]) -> int:
    tree = Tree(space)
    return sum(
        math.prod(shape) * dtype.itemsize for shape, dtype in zip(tree.shapes, tree.dtypes, strict=True)
    )
