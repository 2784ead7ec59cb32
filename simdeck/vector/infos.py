"""Infos in the form that Gymnasium's vector envs give, built a column at a time, which is quicker."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from simdeck.core.info_keys import FINAL_OBS

_NUMBERS = frozenset(
    {int, float, bool, *(np.dtype(code).type for code in np.typecodes["AllInteger"] + "efdgFDG")}
)
_OBJECTS = frozenset({FINAL_OBS})


def batch_infos(infos: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """For each key, an array over the rows, and under `_key` a mask of the rows that have it.

    >>> batch_infos([{"lives": 3}, {}])
    {'lives': array([3, 0]), '_lives': array([ True, False])}
    """
    batch: dict[str, Any] = {}
    if not any(infos):
        return batch
    count = len(infos)
    everyone = np.ones(count, np.bool_)
    keys: dict[str, Any] = {}
    for info in infos:
        keys.update(info)
    for key in keys:
        values = [info[key] for info in infos if key in info]
        mask = everyone.copy() if len(values) == count else np.array([key in info for info in infos])
        kinds = set(map(type, values))
        if key in _OBJECTS:
            column: Any = _objects(values, mask)
        elif kinds <= _NUMBERS or _are_alike_arrays(kinds, values):
            column = _numbers(values, mask)
        elif all(issubclass(kind, dict) for kind in kinds):
            column = batch_infos([info.get(key, {}) for info in infos])
        else:
            column = _objects(values, mask)
        batch[key], batch[f"_{key}"] = column, mask
    return batch


def merge_infos(
    count: int,
    parts: Sequence[tuple[np.ndarray, Mapping[str, np.ndarray]]],
    singles: Mapping[int, dict[str, Any]],
) -> dict[str, Any]:
    """As `batch_infos` for `count` rows.

    Each of `parts` has some rows and their columns; `singles` the others.
    """
    batch: dict[str, Any] = {}
    for rows, columns in parts:
        for key, values in columns.items():
            _fill(batch, key, count, rows, values, True)
    if singles:
        _scatter(batch, batch_infos(list(singles.values())), count, np.array(list(singles)))
    return batch


def _scatter(batch: dict[str, Any], part: dict[str, Any], count: int, rows: np.ndarray) -> None:
    for key in list(part)[::2]:  # Each key is followed by its mask.
        values, mask = part[key], part[f"_{key}"]
        if isinstance(values, dict):
            _scatter(batch.setdefault(key, {}), values, count, rows)
            batch.setdefault(f"_{key}", np.zeros(count, np.bool_))[rows] = mask
        else:
            _fill(batch, key, count, rows, values, mask)


def _fill(
    batch: dict[str, Any], key: str, count: int, rows: np.ndarray, values: np.ndarray, mask: Any
) -> None:
    if key not in batch:
        shape = (count, *values.shape[1:])
        batch[key] = np.empty(shape, object) if values.dtype.hasobject else np.zeros(shape, values.dtype)
        batch[f"_{key}"] = np.zeros(count, np.bool_)
    elif batch[key].dtype != values.dtype:
        batch[key] = batch[key].astype(np.result_type(batch[key], values))
    batch[key][rows] = values
    batch[f"_{key}"][rows] = mask


def _are_alike_arrays(kinds: set[type], values: list[Any]) -> bool:
    return kinds == {np.ndarray} and len({value.shape for value in values}) == 1


def _numbers(values: list[Any], mask: np.ndarray) -> np.ndarray:
    present = np.array(values)
    if len(values) == len(mask):
        return present
    column = np.zeros((len(mask), *present.shape[1:]), present.dtype)
    column[mask] = present
    return column


def _objects(values: list[Any], mask: np.ndarray) -> np.ndarray:
    column = np.empty(len(mask), object)
    column[mask] = np.fromiter(values, object, len(values))
    return column
