import json

import pytest

from simdeck import ENV_REGISTRY, ConfigError, load_config
from simdeck.envs.carla import CarlaMultiEnv, CarlaOptions
from simdeck.envs.carla.scenarios.actor_specs import actor_specs, all_scenarios
from simdeck.envs.carla.scenarios.builtin import named_scenarios
from simdeck.experiments.bench.suite import load_suite
from tests.envs.carla.helpers import EASTWARDS, scene

DEMO = {"engine": "standin", "scenarios": "DEMO_JUNCTION"}
LIGHT = {"start": [-12, 4, 0]}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"scenarios": "SUIC3_TOWN3"}, "did you mean SUI3C_TOWN3"),
        ({"scenarios": ["DEMO_JUNCTION", "TOWN1_STRAIGHT/25"]}, r"scenarios.1: .* are 0 to 24"),
        ({"scenarios": []}, "scenarios: "),
        ({"scenarios": "SSUI3C_TOWN3"}, "set maps_dir to a folder that holds Town03.xodr"),
        ({"scenarios": scene(car={"start": 3, "end": 4})}, "DemoTown has no numbered nodes"),
        ({"scenarios": {"map": "Town02", "actors": {"a": {"start": 83, "end": 0}}}}, "nodes are 0 to 82"),
        ({"scenarios": scene(car={"start": [1, 2], "end": [1, 2, 3]})}, "car.start: .* not 2 numbers"),
        ({"scenarios": scene(car={"start": [1, 2, 3]})}, "car is a vehicle_4W and needs an end"),
        ({"scenarios": scene(car=EASTWARDS | {"pitch": -9})}, "only a camera has a pitch"),
        ({"scenarios": scene(**{"../car": EASTWARDS})}, "only letters, digits"),
        ({"scenarios": [scene(a=EASTWARDS) | {"name": "x"}, scene(b=EASTWARDS) | {"name": "x"}]}, "named x"),
        (
            {"scenarios": scene(None, a=LIGHT), "actors": {"a": {"type": "traffic_light"}}},
            "give it max_steps",
        ),
        ({"actors": {"cra1": {}}}, "none of the scenarios; did you mean car1"),
        ({"actors": {"car1": {"type": "traffic_light"}}}, "remove its end"),
        ({"actors": {"car1": {"type": "camera", "driver": "agent"}}}, "driver does not apply to a camera"),
        ({"actors": {f"car{n}": {"driver": "autopilot"} for n in (1, 2, 3)}}, "has no agent"),
        ({"actors": {f"car{n}": {"driver": "keyboard"} for n in (1, 2)}}, "only one"),
        ({"camera": "none", "log_images": True}, "needs an image"),
        ({"reward": "corl2107"}, "did you mean corl2017"),
        ({"weathers": [14]}, "unknown weather 14"),
        ({"weathers": ["ClearNon"]}, "did you mean ClearNoon"),
        ({"squash_actions": True}, "needs discrete_actions: false"),
        ({"server": {"gpu": 1}}, "server.gpu is for engine: launch"),
        ({"server": {"port": 3000}}, "server.port is for engine: attach"),
        ({"server": {"host": "localhost"}}, "server.host is for engine: attach"),
        ({"actors": {"car1": {"width": 0}}}, "car1.width: "),
        ({"actors": {"car1": {"width": True}}}, "should be a number"),
        ({"actors": {"car1": {"reward": "corl2107"}}}, "did you mean corl2017"),
        ({"engine": "launch", "server": {"args": ["-nullrhi"]}}, "renders nothing"),
        ({"max_throttle": float("nan")}, "max_throttle: "),
        ({"scenarios": scene(car=EASTWARDS | {"start": [0, float("nan"), 0]})}, "car.start"),
        ({"log_images": True}, "need log_dir"),
        ({"reward": "math:pi"}, "not a function"),
        ({"maps_dir": "/no/such/folder"}, "there is no folder"),
    ],
)
def test_bad_options_are_refused_before_a_server_starts(options, message):
    with pytest.raises(ConfigError, match=message):
        CarlaMultiEnv(DEMO | options)


def test_a_town_that_is_not_in_maps_dir_is_named(tmp_path):
    with pytest.raises(ConfigError, match=r"has no Town03\.xodr"):
        CarlaMultiEnv(engine="standin", scenarios="SSUI3C_TOWN3", maps_dir=tmp_path)


def test_launch_says_where_it_looked_for_the_binary(monkeypatch, tmp_path):
    monkeypatch.delenv("CARLA_SERVER", raising=False)
    with pytest.raises(ConfigError, match="set CARLA_SERVER"):
        CarlaMultiEnv()
    monkeypatch.setenv("CARLA_SERVER", str(tmp_path))
    with pytest.raises(ConfigError, match=r"CARLA_SERVER is .* not an executable file"):
        CarlaMultiEnv()


def test_options_survive_a_round_trip_through_json():
    inline = scene(car=EASTWARDS) | {"weathers": [3, "WetNoon"], "map": "/Game/Carla/Maps/Town05"}
    options = CarlaOptions.parse(scenarios=["TOWN2_STRAIGHT/3", inline], actors={"car": {"width": 32}})
    assert CarlaOptions.parse(json.loads(options.model_dump_json())) == options
    assert [(each.name, each.map) for each in all_scenarios(options)] == [
        ("TOWN2_STRAIGHT/3", "Town02"),
        ("1", "Town05"),
    ]


def test_an_actor_takes_the_envs_options_where_it_has_none():
    specs = actor_specs(
        CarlaOptions.parse(scenarios="SUI1B2C1P_TOWN3", width=64, actors={"car2": {"width": 32}})
    )
    assert {name: (spec.type, spec.width) for name, spec in specs.items()} == {
        "car1": ("vehicle_4W", 64),
        "car2": ("vehicle_4W", 32),
        "pedestrian1": ("pedestrian", 64),
        "bike1": ("vehicle_2W", 64),
    }


@pytest.mark.parametrize(
    ("option", "obeyed"), [(None, [False, True]), (True, [True] * 2), (False, [False] * 2)]
)
def test_the_autopilot_ignores_lights_only_on_corl_routes_unless_told_otherwise(option, obeyed):
    options = CarlaOptions(scenarios=("TOWN1_STRAIGHT/0", "SUI3C_TOWN3"), autopilot_obeys_lights=option)
    assert [scenario.autopilot_obeys_lights for scenario in all_scenarios(options)] == obeyed


def test_the_corl_suite_drives_every_route_under_both_sets_of_weathers():
    drives = set()
    for cell in load_suite("carla_corl2017").cells:
        config = load_config(cell.tree.data())
        options = CarlaOptions.parse(config.env.options)
        scenarios = all_scenarios(options)
        assert (len(scenarios), options.scenario_order) == (config.run.episodes, "sequential")
        drives |= {(scenario.name, scenario.weathers) for scenario in scenarios}
    assert len(drives) == 2 * 4 * 25 * 2


def test_a_sequential_run_takes_episode_k_from_route_k():
    record = ENV_REGISTRY.record("carla_multi")
    options = CarlaOptions.parse(scenarios=["TOWN1_STRAIGHT", "TOWN1_ONE_CURVE"], scenario_order="sequential")
    chosen = [record.episode_options(options, k)["scenario"] for k in (0, 24, 25, 50)]
    assert chosen == ["TOWN1_STRAIGHT/0", "TOWN1_STRAIGHT/24", "TOWN1_ONE_CURVE/0", "TOWN1_STRAIGHT/0"]
    assert record.episode_options(CarlaOptions(), 3) is None


@pytest.mark.parametrize(
    ("overrides", "deterministic", "per_process"),
    [
        ([], True, None),
        (["env.engine=attach"], False, None),
        (["env.sync_server=false"], False, None),
        (["env.autopilot=traffic_manager"], False, 1),
        (["env.actors.car1.driver=keyboard"], False, 1),
    ],
)
def test_the_engine_claims_only_what_the_options_allow(overrides, deterministic, per_process):
    engine = load_config("carla_demo", overrides).engine
    assert (engine.deterministic, engine.envs_per_process) == (deterministic, per_process)


def test_the_catalogue_agrees_with_macad_gyms_tables(test_data):
    theirs = json.loads((test_data / "carla" / "scenarios.json").read_text())
    nodes = json.loads((test_data / "carla" / "nodes.json").read_text())
    for name, scenario in theirs.items():
        ours = named_scenarios(name)
        if isinstance(scenario, dict) and "actors" in scenario:
            assert (ours[0].map, ours[0].max_steps) == (scenario["map"], scenario["max_steps"])
            for actor, trip in scenario["actors"].items():
                for key, place in trip.items():
                    expected = nodes[scenario["map"]][str(place)] if isinstance(place, int) else place
                    point = ours[0].point(getattr(ours[0].actors[actor], key))
                    assert point[:2] == pytest.approx(expected[:2], abs=0.01)
        elif isinstance(scenario, list) and name != "TOWN1_STRAIGHT":  # macad-gym's is not CoRL's.
            pairs = [(each.actors["vehicle1"].start, each.actors["vehicle1"].end) for each in ours]
            assert pairs == [(each["start_pos_id"], each["end_pos_id"]) for each in scenario]
            assert ours[0].num_pedestrians == scenario[0]["num_pedestrians"]


@pytest.mark.parametrize(
    ("options", "advice"),
    [({"x_res": 84}, "use width"), ({"actors": {"car1": {"auto_control": True}}}, "driver: autopilot")],
)
def test_macad_gyms_keys_are_refused_with_what_replaces_them(options, advice):
    with pytest.raises(ConfigError, match=f"macad-gym's key.*{advice}"):
        CarlaMultiEnv(DEMO | options)
