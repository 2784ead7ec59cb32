"""Build an action, and check one against the space."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from simdeck.envs.sc2.features.schema import MAX_ENTITY_NUM, MAX_SELECTED_UNITS_NUM, Field
from simdeck.envs.sc2.features.tables import ACTION_TYPES
from simdeck.errors import did_you_mean

Action = Mapping[str, Any]
END_OF_SELECTION = MAX_ENTITY_NUM
"""Any index from `entity_num` up ends `selected_units`; this one does so in every observation."""


def make_action(
    name: str = "no_op",
    *,
    delay: int = 8,
    queued: bool = False,
    selected_units: Iterable[int] = (),
    target_unit: int = 0,
    target_location: int = 0,
) -> dict[str, Any]:
    """An action with all its fields. Units are rows of `entity_info`; a location is `y * width + x`.

    >>> action = make_action("Attack_unit", selected_units=[1, 2], target_unit=7)
    >>> int(action["action_type"]), action["selected_units"][:3].tolist()
    (3, [1, 2, 512])
    """
    if name not in ACTION_TYPES:
        raise ValueError(f"unknown action type {name!r}{did_you_mean(name, ACTION_TYPES)}")
    chosen = np.fromiter(selected_units, np.int64)
    if len(chosen) > MAX_SELECTED_UNITS_NUM:
        raise ValueError(f"an action selects at most {MAX_SELECTED_UNITS_NUM} units, not {len(chosen)}")
    selection = np.full(MAX_SELECTED_UNITS_NUM, END_OF_SELECTION, np.int64)
    selection[: len(chosen)] = chosen
    return {
        "action_type": np.int64(ACTION_TYPES[name]),
        "delay": np.int64(delay),
        "queued": np.int64(queued),
        "selected_units": selection,
        "target_unit": np.int64(target_unit),
        "target_location": np.int64(target_location),
    }


def checked(action: Any, schema: Mapping[str, Field]) -> dict[str, Any]:
    """The action as plain numbers. Raises `ValueError`, naming the field, if it is outside the space."""
    if not isinstance(action, Mapping) or action.keys() != schema.keys():
        given = ", ".join(map(str, action)) if isinstance(action, Mapping) else repr(action)
        raise ValueError(f"an action is a dict of {', '.join(schema)} (see make_action); got {given}")
    plain = {}
    for name, field in schema.items():
        array = np.asarray(action[name])
        plain[name] = value = array.tolist()
        fits = array.shape == field.shape and array.dtype.kind in "iub"
        values = value if field.shape else [value]
        if not fits or min(values) < 0 or max(values) > field.high:
            wanted = f"{field.shape[0]} integers" if field.shape else "an integer"
            raise ValueError(
                f"the action's {name} should be {wanted} from 0 to {field.high:.0f}, not {value!r}"
            )
    return plain
