"""DI-star's observation and action as Gymnasium spaces."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

from simdeck.envs.sc2.features.schema import MAX_ENTITY_NUM, Field, action_schema, observation_schema
from simdeck.envs.sc2.features.tables import ACTIONS


def observation_space(spatial_size: tuple[int, int], value_feature: bool) -> spaces.Dict:
    lengths = {
        "action_type": len(ACTIONS),
        "selected_units": MAX_ENTITY_NUM,
        "target_unit": MAX_ENTITY_NUM,
        "target_location": spatial_size[0] * spatial_size[1],
    }
    masks = {name: Field(np.dtype(np.int8), (length,), 1) for name, length in lengths.items()}
    return _boxes({**observation_schema(spatial_size, value_feature), "masks": masks})


def action_space(spatial_size: tuple[int, int]) -> spaces.Dict:
    parts: dict[str, spaces.Space[Any]] = {}
    for name, field in action_schema(spatial_size).items():
        count = int(field.high) + 1
        parts[name] = (
            spaces.MultiDiscrete(np.full(field.shape, count)) if field.shape else spaces.Discrete(count)
        )
    return spaces.Dict(parts)


def _boxes(schema: Mapping[str, Any]) -> spaces.Dict:
    return spaces.Dict(
        {
            name: spaces.Box(0, each.high, each.shape, each.dtype.type)
            if isinstance(each, Field)
            else _boxes(each)
            for name, each in schema.items()
        }
    )
