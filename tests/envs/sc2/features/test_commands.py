from collections import namedtuple

import numpy as np
import pytest
from s2clientprotocol import sc2api_pb2 as pb

from simdeck.envs.sc2 import ACTIONS, Features
from simdeck.envs.sc2.features.tables import ACTION_TYPES
from tests.envs.sc2.features.samples import frame, game_info

TAGS = np.arange(100, dtype=np.uint64) + 2**63
END = len(TAGS)
FunctionCall = namedtuple("FunctionCall", ["function", "arguments"])


@pytest.fixture(scope="module")
def features():
    return Features(game_info(width=120, height=100), frame())


def action(name, **arguments):
    usual = {"queued": 1, "selected_units": [4, 2, END], "target_unit": 7, "target_location": 30 * 160 + 50}
    return {"action_type": ACTION_TYPES[name], **usual, **arguments}


def command(**fields):
    return pb.Action(action_raw={"unit_command": fields})


def test_every_action_type_with_a_command_survives_the_round_trip(features):
    assert len(ACTIONS) == 327
    for kind in ACTIONS[1:]:
        sent = action(kind.name)
        wire = features.transform_action(sent, TAGS).SerializeToString()
        result = features.reverse_raw_action(pb.Action.FromString(wire), TAGS)
        taken = {name for name in sent if name == "action_type" or getattr(kind, name)}
        assert not result.invalid, kind
        assert {name for name, used in result.mask.items() if used} == taken | {"delay"}
        assert {name: result.action[name].tolist() for name in taken} == {name: sent[name] for name in taken}


def test_an_attack_names_tags_and_a_point_with_y_up(features):
    expected = command(
        ability_id=3674,
        queue_command=True,
        unit_tags=[2**63 + 4, 2**63 + 2],
        target_world_space_pos={"x": 50, "y": 70},
    )
    assert features.transform_action(action("Attack_pt"), TAGS) == expected
    assert features.transform_action(expected) is expected


def test_a_no_op_is_an_empty_action(features):
    assert features.transform_action({"action_type": 0}, TAGS) == pb.Action()


@pytest.mark.parametrize("location", [0, 119, 99 * 160, 99 * 160 + 119])
def test_the_corners_of_the_map_survive_the_round_trip(features, location):
    sent = features.transform_action(action("Move_pt", target_location=location), TAGS)
    assert features.reverse_raw_action(sent, TAGS).action["target_location"] == location


def test_a_padded_selection_stops_at_the_end_flag_and_names_each_unit_once(features):
    padded = np.array([3, 3, 5, END] + [0] * 60)
    sent = features.transform_action(action("Stop_quick", selected_units=padded, queued=np.array(0)), TAGS)
    assert sent.action_raw.unit_command.unit_tags == [2**63 + 3, 2**63 + 5]


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        ({"action_type": 327}, "action_type should be at least 0 and below 327"),
        ({"action_type": -1}, "action_type should be at least 0"),
        ({"action_type": 2.5}, "action_type should be one whole number"),
        ({"action_type": 2}, "has no selected_units"),
        (action("Attack_pt", queued=2), "queued"),
        (action("Attack_pt", selected_units=[END + 1]), "selected_units"),
        (action("Attack_pt", selected_units=[-1]), "selected_units"),
        (action("Attack_pt", selected_units=[END, 3]), "no unit before its end flag"),
        (action("Attack_unit", target_unit=END), "target_unit"),
        (action("Attack_pt", target_location=120), "column 120: off the map"),
        (action("Attack_pt", target_location=100 * 160), "target_location"),
        (FunctionCall(564, []), "below 564"),
        (FunctionCall(2, [[0], [5]]), "takes"),
        (FunctionCall(2, [[2], [5], [1, 1]]), "queued"),
        (FunctionCall(2, [[0], [], [1, 1]]), "1 to 512 tags"),
        (FunctionCall(2, [[0], [5], [121, 1]]), "world"),
        (FunctionCall(2, [[0], [5], [1, -1]]), "world"),
    ],
)
def test_an_argument_out_of_range_is_refused_by_name(features, bad, message):
    with pytest.raises(ValueError, match=message):
        features.transform_action(bad, TAGS)


def test_a_function_call_takes_tags_or_positions(features):
    expected = command(
        ability_id=23, queue_command=False, unit_tags=[2**63 + 1, 777], target_unit_tag=2**63 + 9
    )
    assert features.transform_action(FunctionCall(5, [[0], [1, 777], [9]]), TAGS) == expected


def test_a_camera_move_is_valid_and_selects_nothing(features):
    move = pb.Action(action_raw={"camera_move": {"center_world_space": {"x": 10.5, "y": 90.5}}})
    labels, mask, selected_units_num, *_, invalid = features.reverse_raw_action(move, TAGS)
    assert (invalid, labels["action_type"], labels["target_location"]) == (False, 1, 10 * 160 + 10)
    assert (mask["selected_units"], selected_units_num) == (False, 0)


@pytest.mark.parametrize("count", [63, 64, 90])
def test_a_full_selection_keeps_its_end_flag(features, count):
    result = features.reverse_raw_action(command(ability_id=4, unit_tags=TAGS[:count].tolist()), TAGS)
    assert result.action["selected_units"].tolist() == [*range(63), END]
    assert (result.selected_units_num, len(result.selected_tags)) == (64, count)


@pytest.mark.parametrize(
    ("ability_id", "name"), [(4, "Stop_quick"), (397, "UnloadAll_quick"), (305, "Cancel_Last_quick")]
)
def test_a_specific_ability_reverses_to_its_general_action(features, ability_id, name):
    result = features.reverse_raw_action(command(ability_id=ability_id, unit_tags=[2**63]), TAGS)
    assert ACTIONS[result.action["action_type"]].name == name


@pytest.mark.parametrize(
    "raw",
    [
        pytest.param(pb.Action(action_chat={"message": "gl hf"}), id="chat"),
        pytest.param(command(ability_id=4132, unit_tags=[2**63]), id="an unknown ability"),
        pytest.param(command(ability_id=6, unit_tags=[2**63]), id="a cheer"),
        pytest.param(command(ability_id=4, unit_tags=[5]), id="unseen units"),
        pytest.param(command(ability_id=23, unit_tags=[2**63], target_unit_tag=5), id="an unseen target"),
    ],
)
def test_what_di_star_cannot_express_is_invalid(features, raw):
    result = features.reverse_raw_action(raw, TAGS)
    assert (result.invalid, result.selected_tags, result.selected_units_num) == (True, None, 0)


@pytest.mark.train
def test_an_action_of_tensors_is_taken_as_it_is(features):
    import torch

    plain = action("Attack_unit")
    tensors = {name: torch.tensor(value) for name, value in plain.items()}
    assert features.transform_action(tensors, TAGS) == features.transform_action(plain, TAGS)


@pytest.mark.pysc2
def test_every_raw_function_and_action_type_gives_the_message_that_pysc2_builds(features):
    from pysc2.lib import actions, point

    tags = [2**63 + 4, 2**63 + 2]
    values = {"queued": True, "unit_tags": tags, "target_unit_tag": 2**63 + 7, "world": point.Point(50, 70)}
    built = {}
    for function in actions.RAW_FUNCTIONS:
        arguments = {argument.name: values[argument.name] for argument in function.args}
        built[function.id] = expected = pb.Action()
        ability = {"ability_id": function.ability_id} if function.ability_id else {}
        function.function_type(action=expected, **arguments, **ability)
        assert features.transform_action(function(*arguments.values()), TAGS) == expected, function
        if function.ability_id:
            general = ACTIONS[features.reverse_raw_action(expected, TAGS).action["action_type"]]
            if general.name not in ("UnloadAll_quick", "Cancel_Last_quick"):
                assert general.ability_id == (function.general_id or function.ability_id), function
    assert len(built) == 564
    for kind in ACTIONS:
        assert actions.RAW_FUNCTIONS[kind.function_id].name == kind.name
        assert features.transform_action(action(kind.name), TAGS) == built[kind.function_id]
