"""The messages between a pool and its env hosts: requests, and what can come back in place of a result."""

import contextlib
import traceback
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, Self

from simdeck.core.infos import Infos
from simdeck.core.step import Spaces
from simdeck.errors import SimulatorError
from simdeck.workers import pickling
from simdeck.wrappers.moments import Samples

Request = tuple[Any, str, tuple[Any, ...]]
"""An env's index, a method from `ON_LOSS`, and its arguments. A plain tuple pickles fastest.

The methods in `FOR_MANY` take a list of one host's envs in place of the index.
"""
FOR_MANY = frozenset({"reset_rows", "step_rows", "fail_rows", "states"})

HOST = -1
"""In place of an env's index: the request sets up the host itself, and nobody awaits its result."""


class OnLoss(Enum):
    """What the pool does with a request when its env has been lost and replaced."""

    INTERRUPT = auto()
    """It belongs to the lost episode, and is answered with `Interrupted`."""
    RESEED = auto()
    """It is a reset. It goes to the new env, with a new seed if it has none."""
    RESET_FIRST = auto()
    """It asks about an episode, so the new env is reset before it is asked."""
    REPEAT = auto()
    """It goes to the new env as it is."""


ON_LOSS = {
    **dict.fromkeys(("step", "step_rows", "fail_rows", "resume_task"), OnLoss.INTERRUPT),
    **dict.fromkeys(("reset", "reset_rows"), OnLoss.RESEED),
    **dict.fromkeys(("render", "call", "look_up", "has_attr", "state"), OnLoss.RESET_FIRST),
    **dict.fromkeys(
        ("describe", "probe", "configure", "set_attr", "repeat_rows", "begin_task"), OnLoss.REPEAT
    ),
    **dict.fromkeys(("is_wrapped", "states", "follow_shared", "shared_moments"), OnLoss.REPEAT),
    **dict.fromkeys(("add_env", "share", "pause"), OnLoss.REPEAT),
}
"""Every request that a pool takes. One that is not listed here is a `KeyError`."""


@dataclass(frozen=True)
class Description:
    """What the parent must know of an env that it has not built."""

    multi_agent: bool
    observation_spaces: Spaces
    action_spaces: Spaces
    metadata: dict[str, Any]
    render_mode: str | None
    batchable: bool = False
    """Whether its engine can step it together with others, wrappers and all."""
    unbatched_by: tuple[str, ...] = ()
    """What keeps it from that, if its engine offers a batch."""
    normalizes: bool = False
    """Whether it has a wrapper that keeps running statistics."""
    state_size: int = 0
    """How many numbers its `state_space` has, if it has one."""


@dataclass(slots=True)
class Written:
    """The answer to `reset_rows` and `step_rows`, whose observations, rewards and endings are in the table.

    A host stops at the first error, and after a short time, so that each env has its own deadline.
    The pool asks again for the envs that are left.
    """

    is_reset: bool
    envs: list[int]
    ended: list[int]
    infos: list[tuple[Any, Infos]]
    """In parts, each with its rows. A row that is in none has an empty info."""
    samples: list[Samples]
    columns: list[Any] | None = None
    """These envs' rows of what was written, from a host that cannot reach the parent's table."""
    failed: tuple[list[int], "Failure"] | None = None
    seconds: float = 0.0
    """How long the host took over these envs."""

    def __reduce__(self) -> tuple[Any, ...]:
        results = self.is_reset, self.envs, self.ended, self.infos, self.samples, self.columns
        return Written, (*results, self.failed, self.seconds)


@dataclass(frozen=True)
class Interrupted:
    """The answer when the env was lost with its episode. The next reset starts a new one."""

    cause: str


@dataclass(frozen=True)
class Failure:
    """The answer when the request raised an error."""

    error: Exception

    def __reduce__(self) -> tuple[Any, ...]:
        """A traceback does not pickle, and neither does every exception."""
        pickled = None
        with contextlib.suppress(Exception):
            pickled = pickling.dumps(self.error)
        stand_in = SimulatorError if isinstance(self.error, SimulatorError) else RuntimeError
        summary = f"{type(self.error).__name__}: {self.error}"
        return self._received, (pickled, stand_in(summary), "".join(traceback.format_exception(self.error)))

    @classmethod
    def _received(cls, pickled: bytes | None, error: Exception, trace: str) -> Self:
        with contextlib.suppress(Exception):
            error = pickling.loads(pickled) if pickled else error
        error.__notes__ = [f"In the worker:\n{trace.rstrip()}"]
        return cls(error)


class WorkerLostError(Exception):
    """A worker died or hung. The message says how."""


def dump_results(results: list[Any]) -> bytes:
    """Pickle answers. One that cannot be pickled becomes a `Failure`, and the others are kept."""
    try:
        return pickling.dumps(results)
    except Exception:
        return pickling.dumps([_sendable(result) for result in results])


def load_results(payload: bytes | memoryview, count: int) -> list[Any]:
    try:
        results: list[Any] = pickling.loads(payload)
    except Exception as error:
        error.add_note("The worker sent an object that this Python cannot unpickle. Keep infos plain.")
        return [Failure(error)] * count
    return results


def _sendable(result: Any) -> Any:
    try:
        pickling.dumps(result)
    except Exception as error:
        error.add_note("What an env returns from a worker must pickle.")
        return Failure(error)
    return result
