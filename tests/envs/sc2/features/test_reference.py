"""Against the outputs of DI-star itself, and recordings of the real game."""

import json

import numpy as np
import pytest
from s2clientprotocol import sc2api_pb2 as pb

from simdeck.envs.sc2 import SPATIAL_INFO, Features
from simdeck.envs.sc2.features.schema import observation_schema
from tests.envs.sc2.features import plain
from tests.envs.sc2.features.samples import (
    ALLOW_UNKNOWN_IDS,
    COMMAND_CENTER,
    assert_same,
    flat,
    frame,
    read,
    unit,
)

pytestmark = ALLOW_UNKNOWN_IDS


@pytest.fixture(scope="module")
def golden(test_data):
    return test_data / "sc2" / "golden"


@pytest.fixture(scope="module")
def cases(golden):
    return {case["name"]: case for case in json.loads((golden / "cases.json").read_text())}


def transformed(golden, case):
    observation = read(golden / case["obs"])
    features = Features(read(golden / case["game_info"]), observation, {"feature": {"unknown_ids": "zero"}})
    opponent = case["opponent_obs"] and read(golden / case["opponent_obs"])
    return features, features.transform_obs(observation, case["padding_spatial"], opponent)


def without_di_stars_faults(golden, case):
    """Each fault has its own test in test_transformer."""
    with np.load(golden / case["npz"]) as file:
        expected = dict(file)
    for key in list(expected):
        if key.startswith("spatial_info/") and key.partition("/")[2] not in SPATIAL_INFO:
            del expected[key]
    for key in case["minus_one"]:
        expected[key] = expected[key].clip(min=0)
    if "value_feature/total_unit_count" in expected:
        expected["value_feature/total_unit_count"] = expected["value_feature/total_unit_count"].clip(max=512)
    observation = pb.ResponseObservation.FromString(read(golden / case["obs"])).observation
    if observation.player_common.player_id != 1:
        height = pb.ResponseGameInfo.FromString(read(golden / case["game_info"])).start_raw.map_size.y
        for name in ("effect_LiberatorDefenderZone", "effect_LurkerSpines"):
            expected[f"spatial_info/{name}"] = plain.effects(observation, height)[name]
    return expected


def test_observations_equal_di_stars_bit_for_bit(golden, cases, subtests):
    assert len(cases) >= 40
    for name, case in cases.items():
        with subtests.test(name):
            result = transformed(golden, case)[1]
            if "npz" in case:
                assert_same(result, without_di_stars_faults(golden, case))
            else:  # DI-star raised.
                units = pb.ResponseObservation.FromString(
                    read(golden / case["obs"])
                ).observation.raw_data.units
                assert result["game_info"]["tags"].tolist() == [each.tag for each in units]


def test_every_recording_transforms_into_the_schemas_ranges(test_data):
    games = test_data / "sc2" / "games"
    recordings = sorted(games.glob("*/*.obs.pb.gz"))
    assert len(recordings) >= 30
    fields = flat(observation_schema((256, 256)))
    for recording in recordings:
        info = recording.with_name("game_info.pb.gz")
        info = info if info.exists() else games / "tvt" / info.name
        features = Features(
            read(info), read(recording), {"feature": {"spatial_size": (256, 256), "unknown_ids": "zero"}}
        )
        for key, values in flat(features.transform_obs(read(recording), padding_spatial=True)).items():
            if not key.startswith("game_info"):
                assert values.dtype == fields[key].dtype
                assert ((values >= 0) & (values <= fields[key].high)).all(), (recording, key)


def test_raw_actions_reverse_as_in_di_star(golden, cases):
    entries = json.loads((golden / "reverse_raw_action.json").read_text())
    games = {name: transformed(golden, cases[name]) for name in {entry["case"] for entry in entries}}
    compared = 0
    for entry in entries:
        features, observation = games[entry["case"]]
        action, tags = (
            pb.Action.FromString(bytes.fromhex(entry["action_hex"])),
            observation["game_info"]["tags"],
        )
        result = features.reverse_raw_action(action, tags)
        if "raises" in entry:  # an unknown ability
            assert result.invalid
        elif action.action_raw.HasField("camera_move"):
            assert (result.invalid, result.action["action_type"]) == (False, 1)
        else:
            if entry["selected_units_num"] == 64:
                entry["action"]["selected_units"][-1] = len(tags)
            assert {name: value.tolist() for name, value in result.action.items()} == entry["action"]
            assert result.mask == entry["mask"]
            names = ("selected_units_num", "selected_tags", "target_tag", "invalid")
            assert list(result[2:]) == [entry[name] for name in names]
            compared += 1
    assert compared > 600


def test_z_is_di_stars(golden, cases):
    for entry in json.loads((golden / "get_z.json").read_text()):
        recorded = cases.get(f"{entry['name']}_00050")
        first = read(golden / recorded["obs"]) if recorded else frame(unit(COMMAND_CENTER, 20.5, 20.5))
        features = Features(read(golden / entry["game_info"]), first, {"feature": entry["cfg"]})
        assert features.home_born_location == entry["home_born_location"]
        assert features.away_born_location == entry["away_born_location"]
        steps = [{"action_type": kind, "target_location": location} for kind, location in entry["trajectory"]]
        z = features.get_z([{"action_info": step} for step in steps])

        # DI-star counts no-ops: as index 0 of both parts.
        no_ops = sum(step["action_type"] == 0 for step in steps)
        builds = [
            pair for pair in zip(entry["beginning_order"], entry["bo_location"], strict=True) if pair[0]
        ]
        builds += [(0, 0)] * (20 - len(builds))
        if entry["cfg"].get("cumulative_stat_prob") != 0:
            entry["cumulative_stat"][0] = 0
        assert list(zip(z.beginning_order.tolist(), z.bo_location.tolist(), strict=True)) == builds
        assert z.cumulative_stat.tolist() == entry["cumulative_stat"]
        assert z.bo_len == entry["bo_len"] - no_ops
