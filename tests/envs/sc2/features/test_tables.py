import json

import pytest

from simdeck.envs.sc2.features import tables

KINDS = {
    "raw_no_op": "no_op",
    "raw_move_camera": "camera",
    "raw_cmd": "quick",
    "raw_cmd_pt": "pt",
    "raw_cmd_unit": "unit",
    "raw_autocast": "autocast",
}


@pytest.fixture(scope="module")
def di_star(test_data):
    return json.loads((test_data / "sc2" / "tables.json").read_text())


@pytest.mark.parametrize(
    ("ours", "theirs", "length"),
    [
        (tables.UNIT_TYPES, "unit_types", 260),
        (tables.BUFFS, "buffs", 50),
        (tables.UPGRADES, "upgrades", 90),
        (tables.ADDONS, "addons", 9),
        (tables.ORDER_ABILITIES, "unit_mix_abilities", 269),
        (tables.BEGINNING_ORDER_ACTIONS, "beginning_order_actions", 174),
        (tables.CUMULATIVE_STAT_ACTIONS, "cumulative_stat_actions", 167),
    ],
)
class TestIdLists:
    def test_has_the_length_that_di_stars_models_expect(self, ours, theirs, length):
        assert len(ours) == len(set(ours)) == length

    def test_is_in_di_stars_order(self, ours, theirs, length, di_star):
        assert list(ours) == di_star[theirs]


def test_abilities_get_di_stars_indices(di_star):
    for ours, theirs in ((tables.ORDER_INDEX, "order"), (tables.QUEUE_INDEX, "queue")):
        assert {str(key): index for key, index in ours.items()} == di_star[f"ability_to_{theirs}_index"]


def test_action_types_are_di_stars(di_star):
    same = ("name", "goal", "ability_id", "queued", "selected_units", "target_unit", "target_location")
    for ours, theirs in zip(tables.ACTIONS, di_star["actions"], strict=True):
        assert [getattr(ours, name) for name in same] == [theirs[name] for name in same]
        assert (ours.function_id, ours.kind) == (theirs["func_id"], KINDS[theirs["function_type"]])


def test_raw_functions_are_di_stars(di_star):
    functions = di_star["raw_functions"]
    assert {
        f["func_id"]: (KINDS[f["function_type"]], f["ability_id"]) for f in functions
    } == tables.RAW_FUNCTIONS
    assert {f["ability_id"]: f["general_id"] for f in functions if f["general_id"]} == tables.GENERAL_ABILITY
