"""Calls a user's own `reward`, `cost` and `features` for the rows of a batch, and checks what they return."""

import logging
import reprlib
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike, NDArray

from simdeck.core.batch import is_batched
from simdeck.core.checks import all_finite, require_finite
from simdeck.core.entries import Entry, declare_entries, entries_of
from simdeck.errors import BadResultError, ConfigError, did_you_mean
from simdeck.registry.imports import import_object

Table = NDArray[Any]


class UserResults(NamedTuple):
    """What the functions returned, with a row for each agent. It is None for a function that is not given."""

    rewards: NDArray[np.float64] | None
    costs: NDArray[np.float64] | None
    features: NDArray[np.float32] | None


class UserFunctions:
    """A user's `reward(previous, current)`, `cost(previous, current)` and `features(current)`.

    An env keeps its measurements in structured arrays, with a row for each agent. A function that is marked
    `simdeck.batched` is called once with their columns, and any other once for each row. The object is
    false if no function is given, so that the env can skip measuring.

    Args:
        kind: The class of a plain function's arguments, which takes the fields as keywords. A batched one
            gets the same attributes as arrays, or for `dict` a dict of them.
        example: One row of plausible measurements. `features` is called with it once, to count them.
        reward: An import path or None, as are `cost` and `features`.
    """

    def __init__(
        self,
        kind: type,
        example: Table,
        *,
        reward: str | None = None,
        cost: str | None = None,
        features: str | None = None,
    ) -> None:
        self._kind = kind
        self._reward = _Function("reward", reward) if reward else None
        self._cost = _Function("cost", cost) if cost else None
        self._features = _Function("features", features) if features else None
        self._given = [each for each in (self._reward, self._cost, self._features) if each]
        self.feature_count = 0
        if self._features:
            with np.errstate(all="ignore"):
                self.feature_count = self._features.count(_Argument(kind, example, [0]))

    def __bool__(self) -> bool:
        return bool(self._given)

    def step(self, previous: Table, current: Table, rows: ArrayLike) -> UserResults:
        """Call all three for `rows`, which are the indices of the agents that have stepped: at least one."""
        before, now = _Argument(self._kind, previous, rows), _Argument(self._kind, current, rows)
        rewards = self._reward.amounts(before, now) if self._reward else None
        costs = self._cost.amounts(before, now) if self._cost else None
        return UserResults(rewards, costs, self._features_of(now))

    def features(self, current: Table, rows: ArrayLike) -> NDArray[np.float32] | None:
        """Call `features` alone, for the agents that start."""
        return self._features_of(_Argument(self._kind, current, rows))

    def observation_space(self, space: spaces.Space[Any]) -> spaces.Space[Any]:
        """The env's space with the features, which have no bounds.

        They follow a vector and join a Dict as `features`. A picture becomes a Dict's `observation`.
        """
        if not self.feature_count:
            return space
        bound = np.full(self.feature_count, np.inf, np.float32)
        if isinstance(space, spaces.Box) and len(space.shape) == 1:
            joined = spaces.Box(np.append(space.low, -bound), np.append(space.high, bound), dtype=np.float32)
            added = [Entry(f"feature{number}") for number in range(self.feature_count)]
            return declare_entries(joined, [*entries_of(space), *added]) if entries_of(space) else joined
        parts = space.spaces if isinstance(space, spaces.Dict) else {"observation": space}
        if "features" in parts:
            raise ConfigError("the option features adds a part of that name, and the observation has one")
        return spaces.Dict({**parts, "features": spaces.Box(-bound, bound)})

    @staticmethod
    def with_features(observation: Any, features: NDArray[np.float32]) -> Any:
        """One agent's observation with its row of features, as `observation_space` lays them out."""
        if isinstance(observation, dict):
            return observation | {"features": features}
        if observation.ndim == 1:
            return np.concatenate([observation, features], dtype=np.float32)
        return {"observation": observation, "features": features}

    def warn_if_plain(self) -> None:
        """For a batch of several envs: say once in the log which functions are called for each agent."""
        for function in self._given:
            if not function.is_batched:
                _warn_once(function.name)

    def _features_of(self, now: "_Argument") -> NDArray[np.float32] | None:
        return self._features.vectors(now, self.feature_count) if self._features else None


class _Argument:
    """A copy of some rows, in the form that each kind of function takes."""

    __slots__ = ("_bytes", "_columns", "_dtype", "_kind", "count")

    def __init__(self, kind: type, table: Table, rows: Any) -> None:
        # numpy copies rows field by field, and bytes all at once.
        self._bytes = table.view(_opaque(table.itemsize)).take(rows)
        self._kind, self._dtype, self.count = kind, table.dtype, len(self._bytes)
        self._columns: Any = None

    @property
    def columns(self) -> Any:
        if self._columns is None:
            rows = self._bytes.view(self._dtype)
            rows.setflags(write=False)  # The three functions share it.
            if self._kind is dict:
                self._columns = {name: rows[name] for name in self._dtype.names or ()}
            else:
                self._columns = _Columns(self._kind, rows)
        return self._columns

    @property
    def each(self) -> list[Any]:
        names, rows = self._dtype.names or (), self._bytes.copy().view(self._dtype).tolist()
        return [_instance(self._kind, dict(zip(names, row, strict=True))) for row in rows]


@cache
def _opaque(size: int) -> np.dtype[np.void]:
    return np.dtype((np.void, size))


class _Columns:
    """The fields and properties of `kind`, as arrays. A function pays only for those that it reads."""

    __slots__ = ("_parts",)

    def __init__(self, kind: type, rows: Table) -> None:
        self._parts: tuple[Any, ...] = kind, rows, rows.dtype.fields, {}

    def __getattribute__(self, name: str) -> Any:  # `__getattr__` would cost an exception for each field.
        kind, rows, fields, read = object.__getattribute__(self, "_parts")
        if name in read:
            return read[name]
        if name in fields:
            column = read[name] = rows[name]
            if column.ndim > 1:  # numpy is quicker on it in one piece.
                column = read[name] = column.copy()
                column.setflags(write=False)
            return column
        if name.startswith("_"):
            return object.__getattribute__(self, name)
        if isinstance(derived := getattr(kind, name, None), property):
            return derived.__get__(self)
        raise AttributeError(f"nothing called {name!r} is measured{did_you_mean(name, fields)}")

    def __dir__(self) -> list[str]:
        return list(self._parts[2])


def _instance(kind: type, fields: dict[str, Any]) -> Any:
    if not hasattr(kind, "__dataclass_fields__"):
        return kind(**fields)
    # A frozen dataclass's `__init__` takes as long as a step of a quick engine.
    made: Any = object.__new__(kind)
    vars(made).update(fields)
    if hasattr(kind, "__post_init__"):
        made.__post_init__()
    return made


class _Function:
    """One function of the user's."""

    def __init__(self, option: str, path: str) -> None:
        self._option, self._path, self._function = option, path, import_object(path)
        if not callable(self._function):
            raise ConfigError(f"{option}: {path} is not a function")
        self.name, self.is_batched = f"the {option} {path}", is_batched(self._function)
        self._returned = f"the {option} that {path} returned"

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process could not find a file's function by its module's name."""
        return type(self), (self._option, self._path)

    def amounts(self, previous: _Argument, current: _Argument) -> NDArray[np.float64]:
        if self.is_batched:
            amounts = self._numbers(self._call(previous.columns, current.columns), (current.count,))
        else:
            pairs = zip(previous.each, current.each, strict=True)
            found = [self._call(*pair) for pair in pairs]
            amounts = np.array([each if type(each) is float else self._numbers(each, ()) for each in found])
        return (self._finite(amounts) if amounts.dtype.kind == "f" else amounts).astype(np.float64)

    def count(self, example: _Argument) -> int:
        found = self._call(example.columns if self.is_batched else example.each[0])
        count = self._numbers(found, None).size
        if not count:
            raise BadResultError(f"{self._returned} are {found!r}, with no number in them")
        if self.is_batched:  # In a square batch, swapped axes would pass.
            self._stacked(found, 1, count)
        return count

    def vectors(self, current: _Argument, size: int) -> NDArray[np.float32]:
        if self.is_batched:
            vectors = self._stacked(self._call(current.columns), current.count, size)
        else:
            vectors = np.array([self._vector(self._call(each), (size,)) for each in current.each])
        return self._finite(vectors.astype(np.float32, order="C"))

    def _call(self, *arguments: Any) -> Any:
        try:
            return self._function(*arguments)
        except Exception as error:
            given = "read-only arrays" if self.is_batched else "the numbers of one agent"
            error.add_note(f"This is from {self.name}, which was given {given}.")
            raise

    def _stacked(self, found: Any, count: int, size: int) -> Table:
        """A list has a column for each feature, and an array a row for each agent."""
        if isinstance(found, list | tuple):
            return self._numbers(found, (size, count)).T
        return self._vector(found, (count, size))

    def _vector(self, found: Any, shape: tuple[int, ...]) -> Table:
        """A lone feature needs no axis of its own."""
        numbers = self._numbers(found, None)
        if shape[-1] == 1 and numbers.shape == shape[:-1]:
            return numbers[..., None]
        return self._numbers(numbers, shape)

    def _numbers(self, found: Any, shape: tuple[int, ...] | None) -> Table:
        try:
            numbers = np.asarray(found)
        except ValueError:  # Its parts differ in length.
            numbers = np.array(None)
        if numbers.dtype.kind not in "biuf" or shape not in (None, numbers.shape):
            wanted = f"of shape {shape}" if shape else "one number"
            if shape is None:
                wanted = "an array of numbers"
            what = f"of shape {numbers.shape}" if numbers.ndim else reprlib.repr(found)
            raise BadResultError(f"{self._returned} is {what}, which is not {wanted}")
        return numbers

    def _finite(self, numbers: Table) -> Table:
        if not all_finite(numbers):
            require_finite(numbers, self._returned)
        return numbers


@cache
def _warn_once(name: str) -> None:
    logging.getLogger("simdeck.vector").warning(
        "%s is called for each agent, which costs several steps of the engine; "
        "write it for arrays and mark it @simdeck.batched",
        name,
    )
