"""The action space, and how an action is built and checked."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

from simdeck.envs.sc2.features.schema import (
    MAX_ENTITY_NUM,
    MAX_SELECTED_UNITS_NUM,
    Array,
    Field,
    action_schema,
)
from simdeck.envs.sc2.features.tables import ACTION_TYPES
from simdeck.errors import did_you_mean

Action = Mapping[str, Any]
LOOPS_PER_SECOND = 22.4
SCRIPTED_DELAY = 4
END_OF_SELECTION = MAX_ENTITY_NUM
"""Any index from `entity_num` up ends `selected_units`; this one does so in every observation."""
_SELECTED_COUNT = Field(np.dtype(np.int64), (), MAX_SELECTED_UNITS_NUM)


def action_space(spatial_size: tuple[int, int]) -> spaces.Dict:
    parts: dict[str, spaces.Space[Any]] = {}
    for name, field in action_schema(spatial_size).items():
        count = int(field.high) + 1
        parts[name] = (
            spaces.MultiDiscrete(np.full(field.shape, count)) if field.shape else spaces.Discrete(count)
        )
    return spaces.Dict(parts)


def make_action(
    name: str = "no_op",
    *,
    delay: int = 8,
    queued: bool = False,
    selected_units: Iterable[int] = (),
    target_unit: int = 0,
    target_location: int = 0,
) -> dict[str, Any]:
    """Build an action with all its fields.

    Args:
        name: The name of one of `ACTIONS`.
        delay: Game loops until the agent's next step.
        queued: Whether the units finish their present orders first.
        selected_units: Up to 64 rows of `entity_info`.
        target_unit: A row of `entity_info`.
        target_location: A cell of the grid, as `y * width + x`.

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
    """The action as plain numbers. Raises `ValueError`, naming the field, if it is outside the space.

    It also takes what DI-star's model gives: tensors, a batch of one, and a selection of any length.
    """
    action, selected_count, extra_units = _split_model_output(action)
    if not isinstance(action, Mapping) or action.keys() != schema.keys():
        given = ", ".join(map(str, action)) if isinstance(action, Mapping) else repr(action)
        raise ValueError(f"an action is a dict of {', '.join(schema)} (see make_action); got {given}")
    plain = {name: _integers(name, action[name], field) for name, field in schema.items()}
    if selected_count is not None:
        count = _integers("selected_units_num", selected_count, _SELECTED_COUNT)
        del plain["selected_units"][max(count - 1, 0) :]  # The count includes the end flag.
    if extra_units is not None:
        plain["selected_units"] += np.flatnonzero(_as_array(extra_units)).tolist()
    return plain


def _split_model_output(output: Any) -> tuple[Any, Any, Any]:
    """The action, its `selected_units_num` and its `extra_units`. A bare action has neither of the two."""
    if isinstance(output, Mapping) and "action_info" in output:  # From `compute_logp_action`.
        return output["action_info"], output.get("selected_units_num"), output.get("extra_units")
    if isinstance(output, tuple) and len(output) == 3:  # From `forward`, with the hidden state last.
        return output[0], output[1], None
    return output, None, None


def _as_array(value: Any) -> Array:
    return np.asarray(value.detach().cpu() if hasattr(value, "detach") else value)


def _integers(name: str, value: Any, field: Field) -> Any:
    array = _as_array(value)
    if array.ndim == len(field.shape) + 1 and len(array) == 1:
        array = array[0]
    plain = array.tolist()
    fits = array.ndim == len(field.shape) and array.shape <= field.shape
    if fits and not array.size:
        return plain
    values = plain if field.shape else [plain]
    if not fits or array.dtype.kind not in "iub" or min(values) < 0 or max(values) > field.high:
        wanted = f"at most {field.shape[0]} integers" if field.shape else "an integer"
        raise ValueError(f"the action's {name} should be {wanted} from 0 to {field.high:.0f}, not {plain!r}")
    return plain
