"""What an engine offers so that a vector env can step many of its envs in one call."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, slots=True)
class BatchResults:
    """The contiguous arrays that a batch writes a step into, with a row for each of its envs."""

    observations: Any
    """An array, or for a Dict or Tuple space a dict or tuple of arrays."""
    rewards: NDArray[np.float64]
    terminated: NDArray[np.bool_]
    truncated: NDArray[np.bool_]


class Batch(Protocol):
    """Steps envs that have equal options. An engine names its class in `Engine.batch`.

    The envs stay envs: they are reset, rendered, asked and closed one by one, and may be stepped singly
    between the batch's steps. So the batch must work on their own state, and not on a copy. A new batch
    may be made over any of them after any step or reset, and the old one is then not used again.

    A multi-agent env has a row for each agent, here and in `BatchResults`. All its agents must be there
    from the reset, and end in the same step.
    """

    def __init__(self, envs: Sequence[Any]) -> None:
        """Each env has been reset at least once."""

    def step(
        self, actions: Any, active: NDArray[np.bool_], results: BatchResults
    ) -> Mapping[str, NDArray[Any]]:
        """Do what `step` would do for each active env, and leave the others and their rows alone.

        Args:
            actions: A row for each env, in the dtype of the action space, to which `step` must round too.
                An active env's action that `step` would refuse raises the same error, before any is stepped.
            active: Which envs to step, a flag for each however many rows it has. They have episodes running.
            results: Where the observations, rewards and endings go.

        Returns:
            The infos: for each key an array of numbers with a row for each env. The caller copies them.
        """
