"""What `Features` does where DI-star crashes or is wrong, and the rest of its contract."""

import pickle
import subprocess
import sys
import warnings

import numpy as np
import pytest
from s2clientprotocol import sc2api_pb2 as pb

from simdeck import ConfigError
from simdeck.envs import sc2
from simdeck.envs.sc2 import Features, UnknownIdWarning, compute_battle_score
from simdeck.envs.sc2.features import ids
from simdeck.envs.sc2.features.history import History
from simdeck.envs.sc2.features.schema import observation_schema, pad_entities
from tests.envs.sc2.features.samples import COMMAND_CENTER, ZERGLING, flat, frame, game_info, set_layer, unit


def transform(observation, info=None, padding=True, opponent=None, **options):
    features = Features(info or game_info(), observation, {"feature": options})
    return features.transform_obs(observation, padding, opponent)


def effect(effect_id, x, y, owner=2):
    return {"effect_id": effect_id, "owner": owner, "pos": [{"x": x, "y": y}]}


@pytest.mark.parametrize(
    ("observation", "message", "key"),
    [
        (frame(unit(1996)), "unit type 1996", "entity_info/unit_type"),
        (frame(unit(882)), "unit type 882", "entity_info/unit_type"),
        (frame(unit(orders=[{"ability_id": 4132}] * 2)), "ability 4132", "entity_info/order_id_0"),
        (frame(unit(orders=[{}, {"ability_id": 5}])), "ability 5", "entity_info/order_id_1"),
        (frame(unit(buff_ids=[300])), "buff 300", "entity_info/buff_id_0"),
        (frame(unit(add_on_tag=7), unit(tag=7)), "add-on 48", "entity_info/addon_unit_type"),
        (frame(), "upgrade 14", "scalar_info/upgrades"),
        (frame(effects=[effect(13, 5, 5)]), "effect 13", "spatial_info/effect_PsiStorm"),
    ],
)
def test_an_unknown_id_is_refused_or_on_request_gives_zero_and_one_warning(
    monkeypatch, observation, message, key
):
    monkeypatch.setattr(ids, "_warned", set())
    if "upgrade" in message:
        observation.observation.raw_data.player.upgrade_ids.append(14)
    with pytest.raises(ConfigError, match=f"{message} is not in DI-star's tables.*unknown_ids: zero"):
        transform(observation)
    with warnings.catch_warnings(record=True, action="always") as caught:
        results = [transform(observation, unknown_ids="zero") for _ in range(2)]
    assert [(each.category, message in str(each.message)) for each in caught] == [(UnknownIdWarning, True)]
    assert not any(flat(result)[key].any() for result in results)


@pytest.mark.parametrize(
    ("effect_id", "name"), [(9, "effect_LiberatorDefenderZone"), (12, "effect_LurkerSpines")]
)
@pytest.mark.parametrize(("observer", "enemys_x"), [(1, 20), (2, 10)])
def test_only_the_observers_own_zones_and_spines_are_hidden(effect_id, name, observer, enemys_x):
    effects = [effect(effect_id, 10, 150, owner=1), effect(effect_id, 20, 150, owner=2)]
    locations = transform(frame(player=observer, effects=effects))["spatial_info"][name]
    assert locations[:2].tolist() == [2 * 160 + enemys_x, 0]


def test_no_units_give_empty_entity_arrays():
    result = transform(frame(), opponent=frame(player=2))
    assert result["entity_num"] == result["value_feature"]["total_unit_count"] == 0
    assert {values.shape for values in result["entity_info"].values()} == {(0,)}


@pytest.mark.parametrize(("padding", "shape"), [(True, (152, 160)), (False, (3, 5))])
def test_an_absent_layer_is_zeros_of_the_others_size(padding, shape):
    observation = frame()
    set_layer(observation, "creep", np.ones((3, 5), np.uint8), bits=1)
    result = transform(observation, padding=padding, opponent=observation)
    assert result["spatial_info"]["creep"].shape == result["spatial_info"]["pathable"].shape == shape
    assert (result["spatial_info"]["creep"].sum(), result["spatial_info"]["pathable"].sum()) == (15, 0)
    assert result["value_feature"]["enemy_units_spatial"].shape == (1, *shape)


@pytest.mark.parametrize(
    ("units", "column", "row"),
    [
        ([unit(COMMAND_CENTER, 9.5, 9.5, alliance=4), unit(COMMAND_CENTER, 30.5, 100.5)], 30, 51),
        ([unit(), unit(COMMAND_CENTER, 30.5, 100.5), unit(COMMAND_CENTER, 60.5, 60.5)], 30, 51),
        ([unit(x=10, y=100), unit(x=20, y=110), unit(x=90, y=9, alliance=4)], 15, 47),
        ([], 80, 76),
    ],
)
def test_home_is_found_with_any_number_of_town_halls(units, column, row):
    assert Features(game_info(), frame(*units)).home_born_location == row * 160 + column


def test_a_map_with_no_start_location_has_the_enemy_at_home():
    features = Features(game_info(starts=()), frame(unit()))
    assert (features.start_location, features.away_born_location) == (None, features.home_born_location)


def test_the_game_is_described_as_its_info_says():
    info = game_info()
    info.player_info.add(player_id=3, type=pb.Observer)
    features = Features(info.SerializeToString(), frame())
    assert (features.map_name, features.requested_races) == ("Flats LE", {1: 1, 2: 2})
    assert (features.map_size.x, features.map_size.y, features.start_location.x) == (160, 152, 140.5)
    assert features.away_born_location == 131 * 160 + 140


def test_bytes_saturate():
    swarm = [unit(ZERGLING, weapon_cooldown=-1.5), unit(ZERGLING, weapon_cooldown=300)] * 150
    result = transform(frame(*swarm), opponent=frame(*swarm, player=2))
    assert result["entity_info"]["weapon_cooldown"][:2].tolist() == [0, 255]
    assert result["scalar_info"]["unit_counts_bow"].max() == 255
    assert result["value_feature"]["enemy_unit_counts_bow"].max() == 255


def test_ratios_are_finite():
    units = unit(health=50, health_max=0), unit(health=1e5, health_max=1e5), unit(health=10, health_max=40)
    assert transform(frame(*units))["entity_info"]["health_ratio"].tolist() == [0, 1, 0.25]


def test_total_unit_count_stops_at_the_length_of_its_arrays():
    army = [unit()] * 300
    values = transform(frame(*army), opponent=frame(*army, player=2))["value_feature"]
    assert (values["total_unit_count"], values["unit_alliance"].sum()) == (512, 300)


def test_a_solo_game_has_an_away_race_of_0():
    scalars = transform(frame(), game_info(races=(3,)))["scalar_info"]
    assert (scalars["home_race"], scalars["away_race"]) == (3, 0)


def test_a_minimap_larger_than_the_grid_is_refused_until_the_grid_is_raised():
    observation = frame()
    set_layer(observation, "height_map", np.full((176, 200), 9))
    with pytest.raises(ConfigError, match=r"height_map is 176 x 200 .* spatial_size, 152 x 160"):
        transform(observation)
    assert (transform(observation, spatial_size=(176, 200))["spatial_info"]["height_map"] == 9).all()


def test_effect_locations_do_not_overflow_on_a_tall_map():
    observation, tall = frame(effects=[effect(1, 7, 8), effect(1, 7, 240)]), game_info(248, 248)
    on_large_grid = transform(observation, tall, spatial_size=(248, 248))["spatial_info"]["effect_PsiStorm"]
    assert on_large_grid[:2].tolist() == [240 * 248 + 7, 8 * 248 + 7]
    assert transform(observation, tall)["spatial_info"]["effect_PsiStorm"][:2].tolist() == [8 * 160 + 7, 0]


def test_a_completed_observation_has_exactly_the_declared_keys_dtypes_and_shapes():
    observation = frame(unit(), effects=[effect(effect_id, 5, 5) for effect_id in range(13)])
    features = Features(game_info(), observation)
    result = features.transform_obs(observation, True, observation)
    History().fill(result, features.get_z([]))
    del result["game_info"]
    result["entity_info"] = pad_entities(result["entity_info"])
    declared = {key: field[:2] for key, field in flat(observation_schema(value_feature=True)).items()}
    assert {key: (values.dtype, values.shape) for key, values in flat(result).items()} == declared
    assert [sc2.ENTITY_INFO[name].dtype for name in ("buff_id_0", "addon_unit_type")] == [np.int16] * 2
    assert sc2.SCALAR_INFO["upgrades"].dtype == np.uint8


def test_history_marks_the_last_action_and_remembers_enemies():
    features, history = Features(game_info(), frame()), History()
    history.fill(features.transform_obs(frame(unit(ZERGLING, alliance=4))), features.get_z([]))
    history.record(3, 12, 1, [2**64 - 1, 99], 2**64 - 2)
    result = features.transform_obs(frame(unit(tag=2**64 - 2), unit(tag=2**64 - 1), unit()))
    history.fill(result, features.get_z([]))
    assert result["entity_info"]["last_selected_units"].tolist() == [0, 1, 0]
    assert result["entity_info"]["last_targeted_unit"].tolist() == [1, 0, 0]
    scalars = result["scalar_info"]
    assert [scalars[f"last_{name}"] for name in ("action_type", "delay", "queued")] == [3, 12, 1]
    assert scalars["enemy_unit_type_bool"].sum() == 1


def test_battle_score_counts_gas_one_and_a_half_times():
    observation = frame()
    details = observation.observation.score.score_details
    details.killed_minerals.army, details.killed_minerals.economy, details.killed_vespene.army = 100, 50, 25
    assert compute_battle_score(observation) == compute_battle_score(observation.SerializeToString()) == 187.5
    assert compute_battle_score(None) == 0


def test_features_survive_pickling():
    observation = frame(unit(y=100))
    features = pickle.loads(pickle.dumps(Features(game_info(), observation)))
    assert features.transform_obs(observation)["entity_info"]["y"].tolist() == [52]


def test_a_misspelt_option_is_refused_and_other_sections_are_not_read():
    with pytest.raises(ConfigError, match="did you mean filter_spine"):
        Features(game_info(), frame(), {"feature": {"filter_spines": True}, "learner": {"anything": 1}})


@pytest.mark.parametrize(("info", "message"), [(b"\xff", "not a ResponseGameInfo"), (b"", "no map size")])
def test_a_bad_game_info_is_refused(info, message):
    with pytest.raises(ValueError, match=message):
        Features(info, frame())


def test_the_package_loads_nothing_heavy_and_features_need_no_torch():
    program = (
        "import sys, simdeck.envs.sc2 as sc2\n"
        "sc2.FeatureOptions, sc2.ACTIONS, sc2.fake_step_data()\n"
        "assert not {'numba', 's2clientprotocol', 'torch'} & set(sys.modules)\n"
        "sc2.Features\n"
        "assert not {'torch', 'websockets'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program], timeout=120).returncode == 0
