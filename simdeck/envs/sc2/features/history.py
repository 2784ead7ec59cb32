"""The fields of an observation that come from earlier steps."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from simdeck.envs.sc2.features.schema import SCALAR_INFO, Array
from simdeck.envs.sc2.features.strategy import Z


class History:
    """One player's last action and, with `remember_enemies`, the types of enemy that it has ever seen."""

    def __init__(self, remember_enemies: bool = True) -> None:
        self._remember_enemies = remember_enemies
        self._enemy_types: Array = np.zeros(SCALAR_INFO["enemy_unit_type_bool"].shape, np.uint8)
        self.record(0, 0, 0, (), None)

    def record(
        self,
        action_type: int,
        delay: int,
        queued: int,
        selected_tags: Iterable[int] | None,
        target_tag: int | None,
    ) -> None:
        self._scalars = {"last_action_type": action_type, "last_delay": delay, "last_queued": queued}
        self._tags = {
            "last_selected_units": np.fromiter(() if selected_tags is None else selected_tags, np.uint64),
            "last_targeted_unit": np.array([] if target_tag is None else [target_tag], np.uint64),
        }

    def fill(self, observation: dict[str, Any], z: Z) -> None:
        """Complete a result of `transform_obs` in place."""
        tags, scalars = np.asarray(observation["game_info"]["tags"]), observation["scalar_info"]
        for name, marked in self._tags.items():
            observation["entity_info"][name] = (marked[:, None] == tags).any(axis=0).view(np.int8)
        for name, value in self._scalars.items():
            scalars[name] = np.array(value, SCALAR_INFO[name].dtype)
        if self._remember_enemies:
            self._enemy_types |= scalars["enemy_unit_type_bool"]
            scalars["enemy_unit_type_bool"] = self._enemy_types.copy()
        scalars |= z_fields(z)


def z_fields(z: Z) -> dict[str, Array]:
    """A z as fields of an observation."""
    return {
        "beginning_order": z.beginning_order.copy(),
        "bo_location": z.bo_location.copy(),
        "cumulative_stat": z.cumulative_stat.astype(SCALAR_INFO["cumulative_stat"].dtype),
    }
