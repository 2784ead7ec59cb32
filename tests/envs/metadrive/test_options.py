import pytest

from simdeck import ConfigError, load_config
from simdeck.envs.metadrive.macro.options import MacroOptions, map_spec

# DI-drive's default config, but for the keys that are refused.
KEPT = {
    "start_seed": 0,
    "environment_num": 1,
    "map": "SSSSSSSSSS",
    "traffic_density": 0.3,
    "rgb_clip": True,
    "need_inverse_traffic": False,
    "traffic_mode": "synch",
    "random_traffic": True,
    "accident_prob": 0,
    "success_reward": 10,
    "out_of_road_penalty": 5,
    "crash_vehicle_penalty": 1,
    "crash_object_penalty": 5,
    "driving_reward": 1,
    "speed_reward": 0.1,
    "use_lateral": False,
    "crash_vehicle_cost": 1,
    "crash_object_cost": 1,
    "out_of_road_cost": 1,
    "out_of_route_done": True,
    "physics_world_step_size": 0.03,
}


def test_di_drives_names_and_defaults_carry_over():
    assert MacroOptions.parse(KEPT).model_dump() == MacroOptions().model_dump()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"use_render": True}, "use_render: .*render_mode"),
        ({"on_screen": True}, "on_screen: .*render_mode"),
        ({"map_config": {"start_position": [1, 1]}}, "map_config: .*only type"),
        ({"traffic_vehicle_config": {}}, "3D markers"),
        ({"use_AI_protector": True}, "AI protector"),
        ({"save_level": 0.5}, "AI protector"),
        ({"is_multi_agent": True}, "one ego car"),
        ({"target_vehicle_configs": {}}, "vehicle_config.spawn_lane"),
        ({"trafic_density": 0.1}, "did you mean traffic_density"),
        ({"map": "SZ"}, "no block 'Z'.*O \\(roundabout\\)"),
        ({"map": ""}, "1 to 100 blocks"),
        ({"map": 101}, "1 to 100 blocks"),
        ({"map": ["S"]}, "count of blocks or a string"),
        ({"lane_num": 3, "random_lane_num": True}, "random_lane_num: .*lane_num is given"),
        ({"lane_width": 3, "random_lane_width": True}, "random_lane_width: .*lane_width is given"),
    ],
)
def test_a_refused_option_says_why(options, message):
    with pytest.raises(ConfigError, match=message):
        MacroOptions.parse(options)


def test_refusals_in_a_file_come_together_with_their_lines(tmp_path):
    file = tmp_path / "old.yaml"
    file.write_text("extends: md_macro\nenv:\n  use_render: true\n  traffic_density: 2\n")
    with pytest.raises(ConfigError) as caught:
        load_config(file)
    assert "old.yaml:3: env.use_render: not an option here: no window" in str(caught.value)
    assert "old.yaml:4: env.traffic_density" in str(caught.value)


@pytest.mark.parametrize(
    ("options", "lane_nums", "width_count"),
    [
        ({}, {4, 5, 6}, 20),
        ({"lane_num": 2}, {2}, 20),
        ({"lane_width": 4}, {4, 5, 6}, 1),
        ({"random_lane_num": False, "random_lane_width": False}, {3}, 1),
    ],
)
def test_lanes_are_random_unless_given(options, lane_nums, width_count):
    parsed = MacroOptions.parse(MacroOptions.parse(options).model_dump())
    specs = [map_spec(parsed, seed) for seed in range(20)]
    widths_m = {spec.lane_width_m for spec in specs}
    assert ({spec.lane_num for spec in specs}, len(widths_m)) == (lane_nums, width_count)
    assert all(3 <= width_m <= 4.5 for width_m in widths_m)
