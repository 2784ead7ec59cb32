"""The base class of simdeck's multi-agent envs."""

from typing import Any, Self

from pettingzoo import ParallelEnv


class MultiAgentEnv(ParallelEnv[str, Any, Any]):
    """A PettingZoo parallel env that a `with` statement closes, as it does a Gymnasium env."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()  # type: ignore[no-untyped-call]
