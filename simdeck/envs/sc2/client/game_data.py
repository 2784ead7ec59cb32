"""What the game's own data says of units and abilities. It differs between versions and maps."""

import numpy as np
from s2clientprotocol import data_pb2
from s2clientprotocol import sc2api_pb2 as sc_pb

from simdeck.envs.sc2.client.api import Client
from simdeck.envs.sc2.features.ids import Renumbering
from simdeck.envs.sc2.features.schema import Array
from simdeck.envs.sc2.features.tables import GENERAL_ABILITY, UNIT_TYPES

_WORKERS = (45, 84, 104)  # SCV, probe, drone


class GameData:
    """Tables made from the `ResponseData` of the game that a client is in."""

    def __init__(self, client: Client) -> None:
        self.response: sc_pb.ResponseData = client.call(data={"unit_type_id": True, "ability_id": True})
        data, ids = self.response, Renumbering(self.response)
        soldiers = {
            ids.unit_types.get(unit.unit_id, unit.unit_id) for unit in data.units if _is_soldier(unit)
        }
        self.soldier_types: Array = np.array([unit_type in soldiers for unit_type in UNIT_TYPES])
        """For each value of `unit_type`, whether it takes supply and is neither a worker nor a building."""
        # DI-star's table lacks some, such as a medivac's own UnloadAll.
        self._general = (
            GENERAL_ABILITY
            | {
                each.ability_id: each.remaps_to_ability_id
                for each in data.abilities
                if each.remaps_to_ability_id
            }
            | ids.abilities
        )

    def with_general(self, abilities: set[int]) -> set[int]:
        """The specific abilities that the game reports, and the general ones that action types name."""
        return abilities | {self._general[each] for each in abilities if each in self._general}


def _is_soldier(unit: data_pb2.UnitTypeData) -> bool:
    return (
        unit.food_required > 0 and unit.unit_id not in _WORKERS and data_pb2.Structure not in unit.attributes
    )
