"""What an engine offers so that many of its envs are stepped and reset in one call."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

F = TypeVar("F", bound=Callable[..., Any])

Mask = NDArray[np.bool_]
InfoColumns = Mapping[str, Any]
"""For each key of the infos, an array with a row for each agent, or for a nested dict a mapping of those.

A nested dict whose keys differ between rows is a `simdeck.core.infos.ColumnInfos`.
"""
Seeds = Mapping[int, int]
"""By env, for those that are reset with a seed."""
OptionsByEnv = Mapping[int, dict[str, Any]]
"""By env, for those that are reset with options."""

_MARK = "_takes_batches"


def batched(function: F) -> F:
    """Mark a reward, a cost or added features as written for arrays, with a row for each agent.

    It is then called once for a whole batch, and not once for each agent.

    >>> @batched
    ... def progress(previous, current):
    ...     return current.distance_m - previous.distance_m
    """
    setattr(function, _MARK, True)
    return function


def is_batched(function: object) -> bool:
    """Whether `batched` has marked the function."""
    return getattr(function, _MARK, False)


@dataclass(frozen=True, slots=True)
class BatchResults:
    """The contiguous arrays that a batch writes a step into, with a row for each of its envs."""

    observations: Any
    """An array, or for a Dict or Tuple space a dict or tuple of arrays."""
    rewards: NDArray[np.float64]
    terminated: Mask
    truncated: Mask


class Batch(Protocol):
    """Steps envs that have equal options. An engine names its class in `Engine.batch`.

    The envs stay envs: they are rendered, asked and closed one by one, so the batch must work on their own
    state, and not on a copy. An env that is not active may have been closed.

    A multi-agent env has a row for each agent, here and in `BatchResults`. All its agents must be there
    from the reset, and end in the same step.

    Only `step` is required. A batch may also have these methods:

    - `reset(active, seeds, options, results)` does what `reset` would do for each active env, writes their
      rows of `results.observations`, and returns their infos as `step` does. `seeds` and `options` map the
      position of an env that has a seed or options to them. Without it, envs are reset one by one.
    - `state()` returns the global state, as an array with a row for each env.
    - `step_repeated(actions, active, results, times, max_pool)` does the work of `frame_skip`.
    """

    def __init__(self, envs: Sequence[Any]) -> None:
        """Unless the class has `reset`, each env has been reset at least once."""

    def step(self, actions: Any, active: Mask, results: BatchResults) -> InfoColumns:
        """Do what `step` would do for each active env, and leave the others and their rows alone.

        Args:
            actions: A row for each env, in the dtype of the action space, to which `step` must round too.
                An active env's action that `step` would refuse raises the same error, before any is stepped.
            active: Which envs to step, a flag for each however many rows it has. They have episodes running.
            results: Where the observations, rewards and endings go. It may differ from call to call.

        Returns:
            The infos: for each key an array with a row for each env. The caller copies them.
        """
