"""A key of MetaDrive, SMAC or DI-star that has an exact equivalent is taken, in any layer."""

import pytest

from simdeck import ConfigError, load_config
from simdeck.envs.metadrive.continuous.options import ContinuousOptions

PAIRS = [
    ("metadrive_fast", "horizon", "max_steps", 300, 400),
    ("metadrive_fast", "environment_num", "num_scenarios", 3, 4),
    ("metadrive_fast", "map_config.config", "map", "SC", 4),
    ("metadrive_fast", "map_config.lane_num", "lane_num", 2, 4),
    ("metadrive_roundabout", "horizon", "max_steps", 300, 400),
    ("drive_metadrive", "horizon", "max_steps", 300, 400),
    ("md_tactical", "num_scenarios", "environment_num", 3, 4),
    ("md_tactical", "map_config.exit_length", "exit_length", 30, 40),
    ("smac_3m", "map_name", "map", "2s3z", "8m"),
    ("smac_3m", "episode_limit", "max_steps", 30, 40),
    ("sc2_demo", "game_steps_per_episode", "max_game_loops", 30, 40),
    ("sc2_demo", "feature.zergling_num", "feature.bo_zergling_num", 3, 4),
]


@pytest.mark.parametrize(("preset", "theirs", "ours", "first", "second"), PAIRS)
def test_the_later_layer_wins_under_either_name(preset, theirs, ours, first, second):
    expected = load_config(preset, {f"env.{ours}": second})
    for earlier, later in ((theirs, ours), (ours, theirs)):
        assert load_config(preset, {f"env.{earlier}": first, f"env.{later}": second}) == expected
        assert (
            load_config(load_config(preset, {f"env.{earlier}": first}), {f"env.{later}": second}) == expected
        )


def test_a_layer_may_come_before_the_one_that_names_the_env(tmp_path):
    (tmp_path / "short.yaml").write_text("env: {horizon: 5, environment_num: 7}")
    options = load_config({"extends": [str(tmp_path / "short.yaml"), "metadrive_fast"]}).env.options
    assert (options["max_steps"], options["num_scenarios"]) == (5, 1000)


def test_keywords_take_them_too():
    options = ContinuousOptions.parse(
        {"max_steps": 5}, horizon=6, map_config={"type": "block_num", "config": 2}
    )
    assert (options.max_steps, options.map) == (6, 2)


@pytest.mark.parametrize(
    ("env", "message"),
    [
        ({"horizon": 5, "max_steps": 6}, "horizon and max_steps are the same option"),
        ({"horizon": 0}, "env.max_steps: should be greater"),
        ({"map_config": {"lane_num": 2, "start_position": [1, 1]}}, "env.map_config: not an option here"),
        ({"cost_to_reward": True}, "MetaDrive never reads it"),
        ({"crash_human_done": False}, "counts as a vehicle; set crash_vehicle_done"),
    ],
)
def test_what_has_no_equivalent_is_refused_with_the_reason(env, message):
    with pytest.raises(ConfigError, match=message):
        load_config({"extends": "metadrive_safe", "env": env})


def test_a_key_that_asks_for_what_happens_anyway_is_taken():
    for preset, key in (("metadrive_safe", "cost_to_reward"), ("md_macro", "use_render")):
        assert load_config(preset, [f"env.{key}=false"]) == load_config(preset)


def test_a_smac_map_with_one_type_of_unit_may_have_any_map_type():
    entry = {"n_agents": 3, "n_enemies": 5, "limit": 90, "a_race": "Z", "b_race": "T", "map_type": "roaches"}
    config = {"env": {"type": "smac", "map": "3r_vs_5m", "scenario": entry | {"unit_type_bits": 0}}}
    assert load_config(config).env_options.roster.own_types == ("marine",)
    with pytest.raises(ConfigError, match="SMAC knows only stalkers_and_zealots"):
        load_config(config, ["env.scenario.unit_type_bits=2"])
