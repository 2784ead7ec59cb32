"""From a batch of actions to each env's own."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from simdeck.core.rows import Indices
from simdeck.workers.buffers.table import Table
from simdeck.workers.table_writer import Given


def deal_actions(table: Table, actions: Any, rows: slice | Indices, *, batched: bool) -> Given:
    """Put the actions of these rows in the table, and return None.

    The table would round an action of another type, so those are returned instead, by env and row.
    An env thus sees what it was given, and refuses it or not as it would alone.
    An engine's batch takes any numbers of the right kind, as its `step` rounds them to the space's type.
    """
    tree, count = table.action_tree, len(table.rewards if type(rows) is slice else rows)
    try:
        given = tree.flatten(actions)
    except (KeyError, IndexError, TypeError):
        raise ValueError(f"the actions should be a batch of {table.layout.action_space}") from None
    leaves, exact = [], tree.arrays_only
    for leaf, shape, dtype in zip(given, tree.shapes, tree.dtypes, strict=True):
        if dtype.hasobject:
            found = (len(leaf),)
        else:
            leaf = np.asarray(leaf)
            found = leaf.shape
            exact = exact and (leaf.dtype == dtype or (batched and _same_kind(leaf, dtype)))
        if found != (count, *shape):
            raise ValueError(f"the actions should have the shape {(count, *shape)}, not {found}")
        leaves.append(leaf)
    if exact:
        for column, leaf in zip(table.actions, leaves, strict=True):
            column[rows] = leaf
        return None
    copies = [leaf.copy() if isinstance(leaf, np.ndarray) else leaf for leaf in leaves]
    by_row = [tree.unflatten([leaf[row] for leaf in copies]) for row in range(count)]
    return by_env(table, np.arange(len(table.rewards))[rows], by_row)


def by_env(table: Table, rows: Indices, actions: Iterable[Any]) -> Given:
    """An action for each of these rows, as it goes past the table."""
    width, given = len(table.layout.agents), {}
    for row, action in zip(rows.tolist(), actions, strict=True):
        env, agent = divmod(row, width)
        if env not in given:
            given[env] = [None] * width
        given[env][agent] = action
    return given


def _same_kind(leaf: np.ndarray, dtype: np.dtype[Any]) -> bool:
    if dtype.kind == "f":
        return leaf.dtype.kind in "fiu"
    return leaf.dtype.kind in "iu" and bool((leaf.astype(dtype) == leaf).all())
