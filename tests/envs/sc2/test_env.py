import copy
import json

import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from gymnasium.utils.env_checker import data_equivalence

from simdeck import ConfigError, SimulatorError, make
from simdeck.envs.sc2 import ACTIONS, SC2Env, make_action
from simdeck.envs.sc2.options import ServerOptions
from simdeck.envs.sc2.replays.viewer import ReplayViewer
from simdeck.envs.sc2.scripted import FocusFire
from simdeck.errors import BadResultError
from simdeck.testing import check_env
from tests.envs.sc2.rigs import attached, charge, play

HALL = 0  # The arena lists the first player's town hall first, and then its nine soldiers.
PROTOSS_ARMY_SCORE = 2 * (125 + 1.5 * 50) + 3 * 100
TERRAN_ARMY_SCORE = 2 * (100 + 1.5 * 25) + 7 * 50


def damage_reward(previous, current):
    return current.damage_dealt - previous.damage_dealt


def test_an_attached_env_keeps_every_promise(game):
    check_env({"env": {"type": "sc2", **attached(game)}}, steps=8)


@pytest.mark.slow
@pytest.mark.parametrize("preset", ["sc2_demo", "sc2_1v1", "sc2_train"])
def test_the_presets_keep_every_promise(preset):
    check_env(preset, steps=20)


@pytest.mark.slow
def test_the_scripted_policy_beats_the_random_one(closer):
    env = closer(make("sc2_demo"))
    env.action_space.seed(0)
    scripted = FocusFire(env.observation_space, env.action_space).act
    wins = [
        sum(play(env, act, seed)[-1][4]["win"] for seed in range(30))
        for act in (scripted, lambda observation, info: env.action_space.sample())
    ]
    assert wins[0] >= 24
    assert wins[0] - wins[1] >= 15


def test_the_default_spaces_have_di_stars_sizes():
    with SC2Env(engine="standin") as env:
        assert env.observation_space["spatial_info"]["height_map"].shape == (152, 160)
        assert env.observation_space["entity_info"]["unit_type"].shape == (512,)
        sizes = [
            env.action_space[name].n for name in ("action_type", "delay", "target_unit", "target_location")
        ]
        assert sizes == [327, 128, 512, 152 * 160]
        assert env.action_space["selected_units"].nvec.tolist() == [513] * 64


def test_a_step_lasts_its_delay_and_at_least_one_loop_and_stops_at_the_limit(env_with):
    env = env_with(max_game_loops=100)
    env.reset(seed=0)
    steps = [env.step(make_action(delay=delay)) for delay in (7, 0, 127)]
    assert [(step[4]["game_loop"], step[2], step[3]) for step in steps] == [
        (7, False, False),
        (8, False, False),
        (100, False, True),
    ]
    with pytest.raises(ResetNeeded, match="call reset"):
        env.step(make_action())


def test_max_steps_truncates_whatever_the_delays(env_with):
    steps = play(env_with(max_steps=3), lambda observation, info: make_action(delay=2))
    assert [step[2:4] for step in steps] == [(False, False), (False, False), (False, True)]


def test_units_walk_to_the_cell_that_the_action_names(env_with):
    env = env_with(bot={"difficulty": "very_easy"})
    observation, _ = env.reset(seed=0)
    x, y = (int(observation["entity_info"][axis][1]) + offset for axis, offset in (("x", -1), ("y", 0)))
    env.step(make_action("Move_pt", delay=1, selected_units=[1], target_location=y * 64 + x))
    observation = env.step(make_action(delay=40))[0]
    assert (observation["entity_info"]["x"][1], observation["entity_info"]["y"][1]) == (x, y)
    assert observation["spatial_info"]["player_relative"][y - 1 : y + 1, x].max() == 1


def test_the_last_fields_show_the_previous_action(env_with):
    env = env_with(fog=False)
    env.reset(seed=0)
    action = make_action("Attack_unit", delay=3, queued=True, selected_units=[2, 4], target_unit=12)
    observation = env.step(action)[0]
    scalars, entities = observation["scalar_info"], observation["entity_info"]
    assert [scalars[f"last_{name}"] for name in ("action_type", "delay", "queued")] == [3, 3, 1]
    assert np.flatnonzero(entities["last_selected_units"]).tolist() == [2, 4]
    assert np.flatnonzero(entities["last_targeted_unit"]).tolist() == [12]
    assert env.reset(seed=0)[0]["scalar_info"]["last_action_type"] == 0


def test_masks_show_what_the_game_allows(env_with):
    masks = env_with(fog=False, feature={"spatial_size": (50, 70)}).reset(seed=0)[0]["masks"]
    assert {ACTIONS[index].name for index in np.flatnonzero(masks["action_type"])} == {
        *("no_op", "raw_move_camera", "Stop_quick", "HoldPosition_quick"),
        *(f"{verb}_{target}" for verb in ("Attack", "Move", "Smart") for target in ("pt", "unit")),
    }
    assert np.flatnonzero(masks["selected_units"]).tolist() == list(range(10))
    assert np.flatnonzero(masks["target_unit"]).tolist() == list(range(20))
    on_map = masks["target_location"].reshape(50, 70)
    assert on_map[:48, :64].all()
    assert on_map.sum() == 48 * 64


def test_the_game_is_not_asked_for_abilities_unless_that_is_wanted(game, env_with):
    assert env_with(ask_abilities=False).reset()[0]["masks"]["action_type"].all()
    assert not game.sent("query")


@pytest.mark.parametrize(
    ("action", "result", "sent"),
    [
        (make_action(), "Success", False),
        (make_action("Stop_quick"), "NoUnitSelected", False),
        (make_action("Stop_quick", selected_units=[12]), "NoUnitSelected", False),
        (make_action("Stop_quick", selected_units=[20, 1]), "NoUnitSelected", False),
        (make_action("Attack_unit", selected_units=[1], target_unit=20), "NoSuchTarget", False),
        (make_action("Move_pt", selected_units=[1], target_location=64), "OffTheMap", False),
        (make_action("Train_Marine_quick", selected_units=[HALL]), "NotSupported", True),
        (make_action("Stop_quick", selected_units=[12, 1, 1]), "Success", True),
        (make_action("raw_move_camera", target_location=5), "Success", True),
    ],
)
def test_an_action_that_the_game_cannot_take_is_a_reported_no_op(game, env_with, action, result, sent):
    env = env_with(fog=False, feature={"spatial_size": (50, 70)})
    env.reset(seed=0)
    info = env.step(action)[4]
    assert (info["action_result"], info["game_loop"], bool(game.sent("action"))) == (result, 8, sent)


def test_every_action_type_is_safe_to_send(game, env_with):
    env = env_with(fog=False, ask_abilities=False)
    env.reset(seed=0)
    for kind in ACTIONS:
        action = make_action(kind.name, delay=1, selected_units=[HALL, 1], target_unit=10, target_location=99)
        assert env.step(action)[4]["action_result"] in ("Success", "NotSupported")
    assert len(game.sent("action")) == 326


@pytest.mark.parametrize(
    "change",
    [{"delay": 128}, {"queued": -1}, {"action_type": 1.0}, {"selected_units": [1] * 65}, {"speed": 1}],
)
def test_an_action_outside_the_space_names_its_field_and_changes_nothing(env_with, change):
    env = env_with()
    env.reset(seed=0)
    with pytest.raises(ValueError, match=next(iter(change))):
        env.step(make_action() | change)
    assert env.step(make_action() | {"delay": np.array(2)})[4]["game_loop"] == 2


def test_the_reward_is_the_result_and_nothing_before_it(env_with):
    steps = play(env_with(bot={"difficulty": "cheat_insane"}), lambda observation, info: charge(info))
    assert [step[1] for step in steps] == [0] * (len(steps) - 1) + [-1]
    assert (steps[-1][2], steps[-1][4]["win"], steps[-1][4]["lost_score"]) == (True, False, TERRAN_ARMY_SCORE)


def test_the_battle_reward_adds_what_was_killed_less_what_was_lost(env_with):
    env = env_with(bot={"race": "protoss", "difficulty": "easy"}, battle_reward=0.01)
    steps = play(env, lambda observation, info: charge(info))
    last, killed = steps[-1][4], PROTOSS_ARMY_SCORE - 100  # An easy bot has one zealot fewer.
    assert (last["win"], last["battle_score"]) == (True, killed)
    assert sum(step[1] for step in steps) == pytest.approx(1 + 0.01 * (killed - last["lost_score"]))


def test_a_users_reward_sees_the_measurements(env_with):
    env = env_with(bot={"difficulty": "very_easy"}, reward=f"{__file__}:damage_reward")
    assert sum(step[1] for step in play(env, lambda observation, info: charge(info))) == 2 * 125 + 5 * 45


def test_the_choice_repeats_an_episode(env_with):
    env = env_with(race="random")
    first, info = env.reset(seed=5)
    assert not data_equivalence(env.reset()[0], first, exact=True)
    assert data_equivalence(env.reset(seed=6, options=info["choice"])[0], first, exact=True)
    with pytest.raises(ConfigError, match="did you mean game_seed"):
        env.reset(options={"game_sed": 1})
    with pytest.raises(ConfigError, match="no map 'Acropolis'"):
        env.reset(options={"map": "Acropolis"})


def test_a_map_larger_than_the_observation_names_the_option(env_with):
    with pytest.raises(ConfigError, match="spatial_size"):
        env_with(feature={"spatial_size": (40, 64)}).reset()


def test_z_comes_from_a_di_star_file_for_this_start(tmp_path, env_with):
    starts = {10 + 38 * 160: [[[5], [3], [2 * 160 + 1], 9]], 53 + 9 * 160: [[[6], [4], [2 * 160 + 1], 9]]}
    (tmp_path / "z.json").write_text(json.dumps({"Arena": {"terran": starts}}))
    env, seen = env_with(z_file=tmp_path / "z.json"), set()
    for seed in range(6):
        observation, info = env.reset(seed=seed)
        z = observation["scalar_info"]
        built = tuple(np.flatnonzero(z["cumulative_stat"]))
        seen.add((info["home_location"], z["beginning_order"][0], built, z["bo_location"][0]))
    assert seen == {(10 + 38 * 64, 5, (3,), 2 * 64 + 1), (53 + 9 * 64, 6, (4,), 2 * 64 + 1)}


def test_a_saved_replay_plays_the_same_game_and_overwrites_nothing(tmp_path, game, env_with):
    with env_with(replay_dir=tmp_path / "replays") as env:
        last, again = (play(env, lambda observation, info: charge(info))[-1][4] for _ in range(2))
        played = env._game._players[0].frame
    assert last["replay"] != again["replay"]
    with ReplayViewer(ServerOptions(engine="attach", ports=[game.port]), last["replay"]) as viewer:
        viewer.start(1)
        replayed = viewer.step(10_000)
    assert (replayed.game_loop, replayed.score, replayed.results) == (
        played.game_loop,
        played.score,
        played.results,
    )
    assert len(replayed.actions) == len(game.sent("action")) // 2


def test_z_comes_from_a_replay(tmp_path, env_with):
    with env_with() as env:
        assert env.reset(seed=0)[0]["scalar_info"]["cumulative_stat"].all()  # DI-star's sign for no z.
        replay = env.save_replay(tmp_path)
    assert not env_with(z_replay=replay).reset(seed=0)[0]["scalar_info"]["cumulative_stat"].any()


def test_a_folder_that_cannot_hold_replays_is_refused_before_the_game(tmp_path, env_with):
    (tmp_path / "file").touch()
    with pytest.raises(ConfigError, match="cannot keep replays"):
        env_with(replay_dir=tmp_path / "file")


def test_the_picture_has_each_base_in_its_colour_and_place(env_with):
    env = env_with(fog=False, render_mode="rgb_array")
    _, info = env.reset(seed=0)
    picture = env.render()
    home, away = (
        picture[32 + cell // 64 * 10, cell % 64 * 10]
        for cell in (info["home_location"], info["enemy_location"])
    )
    assert (home.argmax(), away.argmax()) == (2, 0)


def test_the_recorded_terran_game_plays_back_with_z_from_its_own_replay(test_data, closer):
    folder, feature = test_data / "sc2" / "games" / "tvt", {"spatial_size": (184, 168)}
    env = closer(
        SC2Env(engine="standin", recording=folder, z_replay=folder, feature=feature, render_mode="rgb_array")
    )
    steps = play(env, lambda observation, info: make_action())
    loops = [1000, 2000, 4000, 5000, 6000, 8000, 9000, 10000, 12000, 14000, 14000]
    assert [step[4]["game_loop"] for step in steps] == loops
    assert all(step[0] in env.observation_space for step in steps)
    assert steps[0][0]["scalar_info"]["beginning_order"].any()
    assert env.render().shape == (512, 640, 3)


def nan_reward(previous, current):
    return float("nan")


def test_a_reward_that_is_not_finite_is_an_error(env_with):
    env = env_with(reward=f"{__file__}:nan_reward")
    env.reset(seed=0)
    with pytest.raises(BadResultError, match="not finite"):
        env.step(make_action())


def test_an_env_can_be_copied_only_while_no_game_runs(env_with):
    env = env_with()
    env.reset(seed=0)
    with pytest.raises(SimulatorError, match=r"cannot be copied .* make a second env"):
        copy.deepcopy(env)
    env.close()
    with copy.deepcopy(env) as twin:
        assert twin.reset(seed=0)[1]["army_count"] == 9
    with pytest.raises(ResetNeeded):
        env.step(make_action())


@pytest.mark.parametrize(
    ("option", "name", "limit"),
    [("z_file", "z.json", 64), ("z_replay", "game.SC2Replay", 64), ("map", "Arena.SC2Map", 256)],
)
def test_a_huge_file_is_refused_unread(tmp_path, env_with, option, name, limit):
    with (tmp_path / name).open("wb") as file:
        file.truncate(6 * 2**30)
    with pytest.raises(ConfigError, match=f"{name}: larger than the limit of {limit} MiB"):
        env_with(**{option: str(tmp_path / name)}).reset()


@pytest.mark.parametrize("extra", [[], [7]])
def test_step_takes_a_models_batch_of_one_with_a_short_selection_and_extra_units(game, env_with, extra):
    env = env_with()
    env.reset(seed=0)
    action = {name: np.array([value]) for name, value in make_action("Stop_quick").items()}
    action["selected_units"] = np.array([[2, 3, 10, 5]])  # The last row is left over from a longer selection.
    extra_units = np.isin(np.arange(513), extra)[None].astype(np.float32)
    output = {"action_info": action, "selected_units_num": np.array([3]), "extra_units": extra_units}
    observation = env.step(output)[0]
    assert np.flatnonzero(observation["entity_info"]["last_selected_units"]).tolist() == [2, 3, *extra]
    assert len(game.sent("action")[0].actions[0].action_raw.unit_command.unit_tags) == 2 + len(extra)


def test_the_last_selection_shows_units_that_are_not_ones_own_too(env_with):
    env = env_with(fog=False)
    env.reset(seed=0)
    observation = env.step(make_action("Stop_quick", selected_units=[1, 12]))[0]
    assert np.flatnonzero(observation["entity_info"]["last_selected_units"]).tolist() == [1, 12]


@pytest.mark.parametrize(("enemy_types", "left"), [("ever_seen", 3), ("in_view", 1)])
def test_enemy_types_are_remembered_or_only_those_in_view(env_with, enemy_types, left):
    env = env_with(fog=False, bot={"difficulty": "very_easy"}, enemy_types=enemy_types)
    last = play(env, lambda observation, info: charge(info))[-1][0]
    assert (
        last["scalar_info"]["enemy_unit_type_bool"].sum() == left
    )  # The town hall, and two kinds of soldier.


def test_z_is_blanked_after_its_last_loop_on_request(tmp_path, env_with):
    starts = {start: [[[5], [3], [0], 10]] for start in (10 + 38 * 160, 53 + 9 * 160)}
    (tmp_path / "z.json").write_text(json.dumps({"Arena": {"terran": starts}}))
    env = env_with(z_file=tmp_path / "z.json", zero_z_exceed_loop=True)
    env.reset(seed=0)
    shown = [env.step(make_action(delay=delay))[0]["scalar_info"] for delay in (10, 1)]
    assert [(z["beginning_order"][0], z["cumulative_stat"].all()) for z in shown] == [(5, False), (0, True)]


def test_without_masks_the_observation_holds_only_the_models_arguments(game, env_with):
    env = env_with(masks=False)
    observation = env.reset(seed=0)[0]
    assert set(observation) == {"spatial_info", "entity_info", "scalar_info", "entity_num"}
    assert observation in env.observation_space
    assert not game.sent("query")
