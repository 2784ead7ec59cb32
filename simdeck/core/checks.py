"""Checks of what an env returns, so that a bad value stops where it arose and not in a network's weights."""

import math
import reprlib
from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import Space
from gymnasium.spaces import Box

from simdeck.core.spaces import Tree, part_name
from simdeck.core.step import SOLE_AGENT, Agent, Spaces
from simdeck.errors import BadResultError

_SUMMED_IN_PYTHON = 32
_BLAS_THREADS_FROM = 10_000
_STEP_VALUES = "(observation, reward, terminated, truncated, info)"


def finite_number(value: Any, what: str) -> float:
    """The value as a float. Raises `BadResultError`, which starts with `what`, unless it is a finite one."""
    try:
        if not isinstance(value, (float, int)) and (isinstance(value, str | bytes) or np.ndim(value)):
            raise TypeError
        number = float(value)
    except (TypeError, ValueError):
        raise BadResultError(f"{what} is {reprlib.repr(value)}, which is not one number") from None
    if not math.isfinite(number):
        raise BadResultError(f"{what} is {number}, which is not finite")
    return number


def all_finite(array: np.ndarray) -> bool:
    """Whether the array holds no NaN and no infinity."""
    # A sum is finite only if every term is, and is quicker to find than numpy's test of each term.
    size, kind = array.size, array.dtype.char
    if size <= _SUMMED_IN_PYTHON and kind in "fd":
        total = sum(array.ravel().tolist())
    elif kind == "f" or (kind == "d" and size < _BLAS_THREADS_FROM):
        total = np.vdot(array, array)
    else:
        total = math.nan
    return math.isfinite(total) or bool(np.isfinite(array).all())


def require_finite(array: Any, what: str) -> None:
    """Raise `BadResultError`, which starts with `what`, if the array holds a NaN or an infinity."""
    if not all_finite(array := np.asarray(array)):
        first = np.unravel_index(np.argmin(np.isfinite(array)), array.shape)
        where = f" at {list(map(int, first))}" if first else ""
        raise BadResultError(f"{what} has {array[first]}{where}, which is not finite")


class ObservationCheck:
    """Checks the observations of one space for their parts, shapes, kinds of number and finiteness."""

    def __init__(self, space: Space[Any]) -> None:
        self._tree = tree = Tree(space)
        self._arrays = [
            (index, f"the observation{part_name(path)}", shape, dtype, dtype.kind in "fc")
            for index, (path, shape, dtype) in enumerate(
                zip(tree.paths, tree.shapes, tree.dtypes, strict=True)
            )
            if not dtype.hasobject
        ]

    def __call__(self, observation: Any) -> None:
        try:
            leaves = self._tree.flatten(observation)
        except (KeyError, IndexError, TypeError):
            raise BadResultError(
                f"the observation {reprlib.repr(observation)} lacks parts of its space"
            ) from None
        for index, name, shape, dtype, is_float in self._arrays:
            leaf = np.asarray(leaves[index])
            if leaf.shape != shape or (leaf.dtype != dtype and not _keeps_value(leaf.dtype, dtype)):
                found = reprlib.repr(leaves[index]) if leaf.dtype.hasobject else f"{leaf.dtype} {leaf.shape}"
                raise BadResultError(f"{name} is {found}, but its space says {dtype} {shape}")
            if is_float:
                require_finite(leaf, name)


def _keeps_value(found: np.dtype[Any], declared: np.dtype[Any]) -> bool:
    return (found.kind in "iu" and declared.kind in "iu") or np.can_cast(found, declared, "same_kind")


class ResultCheck:
    """Checks what one env's `reset` and `step` return. Its errors name the env, the step and the agent."""

    def __init__(self, name: str, observation_spaces: Spaces, *, multi_agent: bool) -> None:
        self._name = name
        self._multi_agent = multi_agent
        self._observations = {agent: ObservationCheck(space) for agent, space in observation_spaces.items()}
        sole = None if multi_agent else observation_spaces[SOLE_AGENT]
        self._box = (sole.shape, sole.dtype) if isinstance(sole, Box) else None
        self._has_floats = isinstance(sole, Box) and np.issubdtype(sole.dtype, np.floating)
        self.steps = 0
        """Since the last reset."""

    def reset(self, result: Any) -> Any:
        """Returns the result, or raises `BadResultError`."""
        self.steps = 0
        if not isinstance(result, tuple | list) or len(result) != 2 or not isinstance(result[1], Mapping):
            raise self.fault(f"reset returned {reprlib.repr(result)}, not (observation, info)")
        self.values(result[0], {} if self._multi_agent else 0.0)
        return result

    def step(self, result: Any) -> Any:
        """Returns the result, or raises `BadResultError`."""
        self.steps += 1
        try:
            observation, reward, _, _, info = result
        except (TypeError, ValueError):
            found = f"{len(result)} values" if isinstance(result, tuple | list) else reprlib.repr(result)
            raise self.fault(f"step returned {found}, not {_STEP_VALUES}") from None
        if type(info) is not dict and not isinstance(info, Mapping):
            raise self.fault(f"the info is {reprlib.repr(info)}, not a dict")
        # The usual case is told apart first, since the full check costs as much as a quick env's step.
        if not (
            type(observation) is np.ndarray
            and (observation.shape, observation.dtype) == self._box
            and isinstance(reward, float)
            and math.isfinite(reward)
            and (not self._has_floats or all_finite(observation))
        ):
            self.values(observation, reward)
        return result

    def fault(self, problem: object, agent: Agent = None) -> BadResultError:
        when = f"step {self.steps} of its episode" if self.steps else "reset"
        whose = "" if agent is None else f", for {agent}"
        return BadResultError(f"{self._name}, at {when}{whose}: {problem}")

    def values(self, observation: Any, reward: Any) -> None:
        """Check an observation and a reward, or for several agents a dict of each."""
        agent = None
        try:
            if not self._multi_agent:
                finite_number(reward, "the reward")
                self._observations[SOLE_AGENT](observation)
                return
            if not isinstance(observation, Mapping) or not isinstance(reward, Mapping):
                raise BadResultError("observations and rewards should be dicts by agent")
            for agent, check in self._observations.items():
                finite_number(reward.get(agent, 0.0), "the reward")
                if agent in observation:
                    check(observation[agent])
        except BadResultError as error:
            raise self.fault(error, agent) from None
