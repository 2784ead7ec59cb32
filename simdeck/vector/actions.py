"""From a batch of actions to each env's own."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from simdeck.workers.buffers.table import Table
from simdeck.workers.table_writer import Given


def deal_actions(
    table: Table, actions: Any, rows: slice | np.ndarray, envs: Sequence[int], *, batched: bool
) -> Given:
    """Put the actions of these envs in the table, and return None.

    The table would round an action of another type, so those are returned instead, by env and row.
    An env thus sees what it was given, and refuses it or not as it would alone.
    An engine's batch takes any numbers of the right kind, as its `step` rounds them to the space's type.
    """
    tree, width, count = table.action_tree, len(table.layout.agents), len(envs)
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
        if found != (count * width, *shape):
            raise ValueError(f"the actions should have the shape {(count * width, *shape)}, not {found}")
        leaves.append(leaf)
    if exact:
        for column, leaf in zip(table.actions, leaves, strict=True):
            column[rows] = leaf
        return None
    copies = [leaf.copy() if isinstance(leaf, np.ndarray) else leaf for leaf in leaves]
    by_row = [tree.unflatten([leaf[row] for leaf in copies]) for row in range(count * width)]
    return {env: by_row[place * width : (place + 1) * width] for place, env in enumerate(envs)}


def _same_kind(leaf: np.ndarray, dtype: np.dtype[Any]) -> bool:
    if dtype.kind == "f":
        return leaf.dtype.kind in "fiu"
    return leaf.dtype.kind in "iu" and bool((leaf.astype(dtype) == leaf).all())
