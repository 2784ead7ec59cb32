"""Infos in the form that Gymnasium's vector envs give, built a column at a time, which is quicker."""

from collections.abc import Sequence
from typing import Any

import numpy as np

_NUMBERS = frozenset(
    {int, float, bool, *(np.dtype(code).type for code in np.typecodes["AllInteger"] + "efdgFDG")}
)
_OBJECTS = frozenset({"final_obs"})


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
