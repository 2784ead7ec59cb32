"""Blank step data and model outputs: the buffers that actors and a learner pass batches through."""

import math
import mmap
from collections.abc import Mapping
from typing import Any

import numpy as np

from simdeck.envs.sc2.features import schema
from simdeck.envs.sc2.features.schema import MAX_ENTITY_NUM, MAX_SELECTED_UNITS_NUM, SPATIAL_SIZE, Field
from simdeck.libraries import TORCH

_UNITS_NUM = Field(np.dtype(np.int64), (), MAX_SELECTED_UNITS_NUM)


def _floats(*shape: int) -> Field:
    return Field(np.dtype(np.float32), shape, math.inf)


def step_schema(spatial_size: tuple[int, int]) -> dict[str, Any]:
    """The fields of an observation with the action that was taken on it."""
    actions = schema.action_schema(spatial_size)
    return {
        **schema.observation_schema(spatial_size),
        "action_info": actions,
        "action_mask": dict.fromkeys(actions, Field(np.dtype(np.bool_), (), 1)),
        "selected_units_num": _UNITS_NUM,
    }


def fake_step_data(
    share_memory: bool = False,
    batch_size: int | None = None,
    train: bool = True,
    hidden_size: int | None = None,
    hidden_layer: int | None = None,
    *,
    as_torch: bool = False,
    spatial_size: tuple[int, int] = SPATIAL_SIZE,
) -> dict[str, Any]:
    """A blank padded observation; with `train`, also an action whose mask is all true.

    All is zero but `entity_num`, which is 1 because DI-star's model divides by it.
    Shared tensors can be sent to any process. Shared numpy arrays reach the processes forked afterwards.

    >>> fake_step_data(batch_size=4)["entity_info"]["unit_type"].shape
    (4, 512)
    """
    fields = step_schema(spatial_size) if train else schema.observation_schema(spatial_size)
    if hidden_size is not None or hidden_layer is not None:
        fields["hidden_state"] = _hidden_state(hidden_size, hidden_layer)
    data: dict[str, Any] = _zeros(fields, batch_size, share_memory, as_torch)
    data["entity_num"][...] = 1
    for mask in data.get("action_mask", {}).values():
        mask[...] = True
    return data


def fake_model_output(
    batch_size: int | None,
    hidden_size: int,
    hidden_layer: int,
    teacher: bool = False,
    *,
    share_memory: bool = True,
    as_torch: bool = False,
    spatial_size: tuple[int, int] = SPATIAL_SIZE,
) -> dict[str, Any]:
    """Zeros in the shape of a model's output. A teacher gives logits and no action.

    >>> fake_model_output(2, hidden_size=384, hidden_layer=3)["logit"]["action_type"].shape
    (2, 327)
    """
    actions = schema.action_schema(spatial_size)
    fields = {
        "logit": {name: _floats(*field.shape, int(field.high) + 1) for name, field in actions.items()},
        "entity_num": schema.observation_schema()["entity_num"],
        "selected_units_num": _UNITS_NUM,
        "hidden_state": _hidden_state(hidden_size, hidden_layer),
    }
    if not teacher:
        fields["action_info"] = actions
        fields["action_logp"] = {name: _floats(*field.shape) for name, field in actions.items()}
        fields["extra_units"] = _floats(MAX_ENTITY_NUM + 1)
    output: dict[str, Any] = _zeros(fields, batch_size, share_memory, as_torch)
    return output


def _hidden_state(size: int | None, layers: int | None) -> list[tuple[Field, Field]]:
    if size is None or layers is None:
        raise ValueError("give both hidden_size and hidden_layer, or neither")
    return [(_floats(size), _floats(size))] * layers


def _zeros(fields: Any, batch_size: int | None, shared: bool, as_torch: bool) -> Any:
    if isinstance(fields, Mapping):
        return {name: _zeros(field, batch_size, shared, as_torch) for name, field in fields.items()}
    if not isinstance(fields, Field):
        return type(fields)(_zeros(field, batch_size, shared, as_torch) for field in fields)
    array = np.zeros(fields.shape if batch_size is None else (batch_size, *fields.shape), fields.dtype)
    if as_torch:
        TORCH.require("as_torch")
        import torch

        return torch.from_numpy(array).share_memory_() if shared else torch.from_numpy(array)
    return np.ndarray(array.shape, array.dtype, mmap.mmap(-1, max(array.nbytes, 1))) if shared else array
