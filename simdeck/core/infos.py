"""The infos of many rows: as columns, which an engine's batch gives, or as the dicts of single envs."""

from collections.abc import Collection, Mapping, Sequence
from functools import lru_cache
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from simdeck.core.batch import InfoColumns, Mask
from simdeck.core.spaces import objects
from simdeck.core.step import Info

Positions = NDArray[np.intp]

_NUMBERS = frozenset(
    {int, float, bool, *(np.dtype(code).type for code in np.typecodes["AllInteger"] + "efdgFDG")}
)


class Infos:
    """The infos of some rows. `infos[key]` is an array over them, and setting it gives each row the key."""

    def __contains__(self, key: str) -> bool:
        """Whether any row has the key."""
        raise NotImplementedError

    def __getitem__(self, key: str) -> Any:
        """An array in which the rows that lack the key are zero, or `Infos` for a nested dict."""
        raise NotImplementedError

    def __setitem__(self, key: str, values: Any) -> None:
        self.put(key, values)

    def has(self, key: str) -> Mask:
        """Which rows have the key."""
        raise NotImplementedError

    def flags(self, key: str) -> Mask | None:
        """Which rows have a true value under the key; None if no row has the key."""
        return np.asarray(self[key], np.bool_) if key in self else None

    def put(self, key: str, values: Any, where: Mask | None = None) -> None:
        """Give the key to every row, or to some. `values` is an array over all rows, or a dict of those."""
        raise NotImplementedError

    def put_under(self, outer: str, key: str, values: NDArray[Any], where: Mask) -> None:
        """As `put`, into the dict that a row has under `outer`, if it has one."""
        raise NotImplementedError

    def take(self, positions: Positions, keys: Collection[str] | None = None) -> "Infos":
        """The infos of some of the rows. If `keys` are given, the others may be left out."""
        raise NotImplementedError

    def update(
        self,
        positions: Positions,
        later: Any,
        summed: Collection[str] = (),
        latest: Collection[str] | None = None,
    ) -> None:
        """Lay the infos of a later step over those of the rows at these positions.

        Args:
            summed: The keys whose values add up.
            latest: If it is given, a flag that was set stays set, unless its key is listed here.
        """
        raise NotImplementedError

    def dicts(self) -> list[Info]:
        """Each row's info."""
        raise NotImplementedError

    def as_columns(self) -> "ColumnInfos":
        """The same infos, with an array for each key."""
        raise NotImplementedError


class DictInfos(Infos):
    """Infos as single envs gave them. The dicts may be the envs' own, so they are replaced, never changed."""

    def __init__(self, dicts: list[Info]) -> None:
        self._dicts = dicts

    def __contains__(self, key: str) -> bool:
        for info in self._dicts:  # noqa: SIM110 - A generator takes four times as long for one row.
            if key in info:
                return True
        return False

    def __getitem__(self, key: str) -> Any:
        if key not in self:
            raise KeyError(key)
        return _column(self._dicts, key)[0]

    def has(self, key: str) -> Mask:
        return np.array([key in info for info in self._dicts], np.bool_)

    def put(self, key: str, values: Any, where: Mask | None = None) -> None:
        for row, value in enumerate(_by_row(values)):
            if where is None or where[row]:
                self._dicts[row] = {**self._dicts[row], key: value}

    def put_under(self, outer: str, key: str, values: NDArray[Any], where: Mask) -> None:
        for row, (info, value) in enumerate(zip(self._dicts, _by_row(values), strict=True)):
            if where[row] and isinstance(info.get(outer), Mapping):
                self._dicts[row] = {**info, outer: {**info[outer], key: value}}

    def take(self, positions: Positions, keys: Collection[str] | None = None) -> "DictInfos":
        return DictInfos([self._dicts[position] for position in positions.tolist()])

    def update(
        self,
        positions: Positions,
        later: Any,
        summed: Collection[str] = (),
        latest: Collection[str] | None = None,
    ) -> None:
        for position, new in zip(positions.tolist(), later.dicts(), strict=True):
            old = self._dicts[position]
            info = self._dicts[position] = {**old, **new}
            for key in summed:
                if key in old and key in new:
                    info[key] = old[key] + new[key]
            if latest is not None:
                for key, value in old.items():
                    if (value is True or value is np.True_) and key not in latest:
                        info[key] = value

    def dicts(self) -> list[Info]:
        return self._dicts

    def as_columns(self) -> "ColumnInfos":
        infos = ColumnInfos(len(self._dicts), {})
        keys: Info = {}
        for info in self._dicts:
            keys.update(info)
        for key in keys:
            infos.columns[key], mask = _column(self._dicts, key)
            if mask is not None:
                infos.masks[key] = mask
        return infos


class ColumnInfos(Infos):
    """Infos as an array for each key, which belong to this object."""

    def __init__(self, size: int, columns: dict[str, Any]) -> None:
        self.size = size
        self.columns = columns
        self.masks: dict[str, Mask] = {}
        """Which rows have a key, for those that some rows lack."""

    @classmethod
    def of_batch(cls, columns: InfoColumns, rows: Positions) -> "ColumnInfos":
        """A copy of these rows of what an engine's batch returned."""
        try:
            return cls(len(rows), {key: column[rows] for key, column in columns.items()})
        except TypeError:  # Only a reset's infos nest, as a rule, and a step is quicker without the test.
            return cls(len(rows), {key: cls._rows_of(column, rows) for key, column in columns.items()})

    @classmethod
    def _rows_of(cls, column: Any, rows: Positions) -> Any:
        if isinstance(column, ColumnInfos):  # Some of its rows may lack a key.
            return column.take(rows)
        return cls.of_batch(column, rows) if isinstance(column, Mapping) else np.asarray(column)[rows]

    @classmethod
    def of_whole_batch(cls, columns: InfoColumns, rows: Positions) -> "ColumnInfos":
        """As `of_batch`, and quicker, where those are all its rows."""
        copy = np.ndarray.copy
        try:
            return cls(len(rows), {key: copy(column) for key, column in columns.items()})
        except TypeError:
            return cls.of_batch(columns, rows)

    def __contains__(self, key: str) -> bool:
        return key in self.columns

    def __getitem__(self, key: str) -> Any:
        return self.columns[key]

    def has(self, key: str) -> Mask:
        return self.masks[key] if key in self.masks else np.full(self.size, key in self.columns)

    def put(self, key: str, values: Any, where: Mask | None = None) -> None:
        if where is None:
            self.masks.pop(key, None)
            is_nested = isinstance(values, Mapping)
            self.columns[key] = self.of_batch(values, np.arange(self.size)) if is_nested else np.array(values)
        elif len(positions := where.nonzero()[0]):
            self.update(positions, self.of_batch({key: values}, positions))

    def put_under(self, outer: str, key: str, values: NDArray[Any], where: Mask) -> None:
        if isinstance(inner := self.columns.get(outer), ColumnInfos):
            inner.put(key, values, where & self.has(outer))

    def take(self, positions: Positions, keys: Collection[str] | None = None) -> "ColumnInfos":
        taken = ColumnInfos(len(positions), {})
        if not len(positions):
            return taken
        for key, column in self.columns.items():
            if keys is not None and key not in keys:
                continue
            if key in self.masks:
                if not (mask := self.masks[key][positions]).any():
                    continue
                taken.masks[key] = mask
            taken.columns[key] = column.take(positions) if type(column) is ColumnInfos else column[positions]
        return taken

    def update(
        self,
        positions: Positions,
        later: Any,
        summed: Collection[str] = (),
        latest: Collection[str] | None = None,
    ) -> None:
        later = later.as_columns()
        for key, values in later.columns.items():
            rows, column = positions, self.columns.get(key)
            if column is None:
                column = self._add_column(key, values)
            if type(values) is ColumnInfos and type(column) is ColumnInfos:
                column.update(rows, values)
            else:
                is_same_type = type(values) is type(column) and values.dtype == column.dtype
                if not is_same_type or values.shape[1:] != column.shape[1:]:
                    column, values = _alike(column, values)
                    self.columns[key] = column
                if key in later.masks:
                    rows, values = rows[later.masks[key]], values[later.masks[key]]
                if key in summed:
                    values = values + column[rows]
                elif (
                    latest is not None and column.dtype.kind == "b" and column.ndim == 1 and key not in latest
                ):
                    values = values | column[rows]
                column[rows] = values
            if key in self.masks:
                self.masks[key][positions[later.masks[key]] if key in later.masks else positions] = True

    def dicts(self) -> list[Info]:
        common = [key for key in self.columns if key not in self.masks]
        rows = (
            zip(*(_by_row(self.columns[key]) for key in common), strict=True) if common else [()] * self.size
        )
        infos = [dict(zip(common, row, strict=False)) for row in rows]
        for key, mask in self.masks.items():
            for info, value in compress(zip(infos, _by_row(self.columns[key]), strict=True), mask.tolist()):
                info[key] = value
        return infos

    def as_columns(self) -> "ColumnInfos":
        return self

    def for_gymnasium(self) -> dict[str, Any]:
        """As Gymnasium's vector envs give infos: each key's array, and under `_key` which rows have it."""
        if not self.columns:
            return {}
        everyone = np.empty(self.size, np.bool_)
        everyone.fill(True)
        infos: dict[str, Any] = dict.fromkeys(_with_mask_keys(tuple(self.columns)), everyone)
        infos.update(self.columns)
        if ColumnInfos in map(type, self.columns.values()):
            infos |= {key: each.for_gymnasium() for key, each in infos.items() if type(each) is ColumnInfos}
        for key, mask in self.masks.items():
            infos[f"_{key}"] = mask
        return infos

    def _add_column(self, key: str, model: Any) -> Any:
        is_nested = type(model) is ColumnInfos
        self.columns[key] = ColumnInfos(self.size, {}) if is_nested else _blank(self.size, model)
        self.masks[key] = np.zeros(self.size, np.bool_)
        return self.columns[key]


def gathered(size: int, parts: Sequence[tuple[Any, Infos]]) -> Infos:
    """The infos of `size` rows, from parts that each have the positions of their rows. Later parts win."""
    if len(parts) == 1 and len(parts[0][0]) == size:
        return parts[0][1]
    singles = DictInfos([{}] * size)
    columns = ColumnInfos(size, {})
    for positions, part in parts:
        (singles if type(part) is DictInfos else columns).update(np.asarray(positions), part)
    if all(type(part) is DictInfos for _, part in parts):
        return singles
    if any(singles.dicts()):
        columns.update(np.arange(size), singles)
    return columns


@lru_cache(maxsize=256)
def _with_mask_keys(keys: tuple[str, ...]) -> dict[str, None]:
    return dict.fromkeys(name for key in keys for name in (key, f"_{key}"))


def _by_row(values: Any) -> list[Any]:
    if isinstance(values, ColumnInfos):
        return values.dicts()
    if isinstance(values, Mapping):
        return [
            dict(zip(values, row, strict=True)) for row in zip(*map(_by_row, values.values()), strict=True)
        ]
    values = np.asarray(values)
    return values.tolist() if values.ndim == 1 else list(values.copy())


def _column(infos: Sequence[Info], key: str) -> tuple[Any, Mask | None]:
    """The values of one key, and which rows have it if some do not."""
    values = [info[key] for info in infos if key in info]
    mask = None if len(values) == len(infos) else np.array([key in info for info in infos])
    kinds = set(map(type, values))
    if kinds <= _NUMBERS or (kinds == {np.ndarray} and len({value.shape for value in values}) == 1):
        present = np.array(values)
    elif all(issubclass(kind, dict) for kind in kinds):
        return DictInfos([info.get(key, {}) for info in infos]).as_columns(), mask
    else:
        present = objects(values)
    if mask is None:
        return present, None
    column = _blank(len(infos), present)
    column[mask] = present
    return column, mask


def _blank(size: int, model: NDArray[Any]) -> NDArray[Any]:
    shape = (size, *model.shape[1:])
    return np.empty(shape, object) if model.dtype.hasobject else np.zeros(shape, model.dtype)


def _alike(first: Any, second: Any) -> tuple[NDArray[Any], NDArray[Any]]:
    """Two columns in a type and shape that holds the values of both."""
    if (
        isinstance(first, np.ndarray)
        and isinstance(second, np.ndarray)
        and first.shape[1:] == second.shape[1:]
    ):
        return first.astype(np.result_type(first, second), copy=False), second
    return objects(_by_row(first)), objects(_by_row(second))
