"""The native engine: against the stand-in step for step, in batches, and with battles of one's own."""

import copy

import numpy as np
import pytest

import simdeck
from simdeck import ConfigError, load_config
from simdeck.envs.sc2 import SmacEnv, SmacV2Env, StarCraft2Env
from simdeck.envs.sc2.smac.battles.maps import map_names
from simdeck.experiments.run import run

AMBUSH = """
env:
  type: smac
  engine: native
  battle:
    allies: [{unit: stalker, count: 2, at: [4, 4]}, {unit: medivac, at: [4, 4]}, {unit: marine, at: [4, 3]}]
    enemies: [{unit: zergling, count: 3, at: [11, 4]}]
    bot: hunt
    shuffle_enemies: true
    ground: |
      ###############
      ###############
      ##...........##
      ##...........##
      ##.....#.....##
      ##.....#.....##
      ##.....#.....##
      ##.....#.....##
      ###############
      ###############
"""
MARINE = {"unit": "marine", "at": [9, 16]}


def transcript(env, seeds=(3, None, None)):
    """All that the env gives under actions that are partly scripted and partly random."""
    rng, seen = np.random.default_rng(0), []
    for seed in seeds:
        observations, infos = env.reset(seed=seed)
        while env.agents:
            actions = {
                agent: rng.integers(env.action_space(agent).n)
                if rng.random() < 0.2
                else info["scripted_action"]
                for agent, info in infos.items()
            }
            observations, *rest, infos = env.step(actions)
            arrays = [env.state(), *(part for each in observations.values() for part in each.values())]
            seen.append((b"".join(each.tobytes() for each in arrays), rest, infos))
    return seen


def assert_same_on_the_stand_in(kind, game, **options):
    with kind(engine="attach", ports=[game.port], **options) as served:
        assert transcript(kind(engine="native", **options)) == transcript(served)


@pytest.mark.parametrize(
    "name",
    [pytest.param(each, marks=() if each in ("3m", "MMM") else pytest.mark.slow) for each in map_names()],
)
def test_native_equals_the_stand_in_step_for_step(game, name):
    assert_same_on_the_stand_in(SmacEnv, game, map=name, obs_terrain_height=True, obs_pathing_grid=True)


@pytest.mark.parametrize("race", ["protoss", "terran", "zerg"])
def test_so_it_does_for_smacv2(game, race):
    assert_same_on_the_stand_in(SmacV2Env, game, map=f"10gen_{race}", prob_obs_enemy=0.5, action_mask=False)


@pytest.mark.parametrize("preset", ["smac_3m", "smacv2_zerg"])
def test_a_batch_plays_what_single_envs_do(tmp_path, preset):
    def digest(count):
        changes = {"run.episodes": 12, "run.policy": "scripted", "vector.num_envs": count, "seed": 1}
        return run(preset, changes | {"vector.executor": "serial"}, out=tmp_path / str(count)).summary[
            "digest"
        ]

    assert digest(1) == digest(5)


def test_wrappers_keep_the_batch_and_the_masks_that_they_hide():
    wrappers = ["flatten", "frame_stack", {"frame_skip": {"skip": 2}}, {"time_limit": {"max_steps": 9}}]
    config = {"extends": "smac_3m", "wrappers": wrappers}
    in_process = {"vector.num_envs": 2, "vector.executor": "serial"}
    with simdeck.make_vec(config, in_process) as envs, simdeck.make(config) as env:
        assert envs.batched
        (_, infos), (_, own) = envs.reset(seed=0), env.reset(seed=1)
        while env.agents:
            masks = infos["action_mask"]
            np.testing.assert_array_equal(masks[3:], [own[agent]["action_mask"] for agent in env.agents])
            actions = np.where(masks[:, 4], 4, masks.argmax(axis=1))  # East, to where the enemy is.
            observations, *_, infos = envs.step(actions)
            seen, *_, own = env.step(dict(zip(env.agents, actions[3:], strict=True)))
            np.testing.assert_array_equal(observations[3:], list(seen.values()))
        assert (masks[:, 6:].any() or masks[:, 0].any(), masks.all()) == (True, False)


def test_a_copy_goes_on_as_the_original_does():
    env = SmacV2Env(engine="native")
    env.reset(seed=1)
    env.step(dict.fromkeys(env.agents, 4))
    assert transcript(copy.deepcopy(env), [None]) == transcript(env, [None])


def test_a_battle_in_yaml_plays_on_both_engines_and_its_bot_walks_round_a_wall(tmp_path):
    (tmp_path / "ambush.yaml").write_text(AMBUSH)
    with simdeck.make(tmp_path / "ambush.yaml") as native:
        played = transcript(native)
        native.reset(seed=0)
        assert (native.action_space("agent_0").n, native.state().shape) == (6 + 4, (4 * 9 + 3 * 7 + 4 * 10,))
        while native.agents:
            infos = native.step(dict.fromkeys(native.agents, 1))[4]
        assert infos["agent_0"]["dead_allies"] == 3
    with simdeck.make(tmp_path / "ambush.yaml", ["env.engine=standin"]) as served:
        assert transcript(served) == played


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"allies": [MARINE | {"unit": "marin"}]}, "did you mean marine"),
        ({"allies": [MARINE | {"unit": "medivac"}]}, "medivacs alone cannot fight"),
        ({"allies": [MARINE | {"count": 200}] * 2}, "at most 256 units"),
        (
            {"enemies": [MARINE | {"at": [9, 3]}], "ground": "lane"},
            r"enemies: at: \[9, 3\] is not on open ground",
        ),
        ({"ground": "corridoor"}, "give rows of signs, or one of lane"),
        ({"ground": ".... ..x."}, "'x' is none of the signs"),
        ({"ground": "......... ..."}, "rows differ in length"),
        ({"ground": ("." * 65 + " ") * 65}, "each may be 8 to 64"),
        ({"bot": "guard", "goal": [9, 9]}, "no effect with bot guard"),
    ],
)
def test_a_battle_that_cannot_be_played_is_refused_with_the_reason(change, message):
    with pytest.raises(ConfigError, match=message):
        load_config(
            "smac", {"env.engine": "native", "env.battle": {"allies": [MARINE], "enemies": [MARINE]} | change}
        )


def test_a_crowd_too_large_for_its_ground_stays_on_it():
    crowd = [{"unit": "hydralisk", "count": 100, "at": [4, 4]}]
    env = SmacEnv(engine="native", battle={"allies": crowd, "enemies": crowd, "ground": "........ " * 8})
    transcript(env, [0])
    places = env.batch.tables.shown[["x", "y"]].tolist()[0]
    assert 2 < np.min(places) < np.max(places) < 6


def test_the_bot_cannot_be_picked_off_by_a_team_that_walks_aside_and_waits():
    env, wins = SmacEnv(engine="native", map="27m_vs_30m"), 0
    for seed in range(10):
        infos, step = env.reset(seed=seed)[1], 0
        while env.agents:
            actions = {
                agent: 2 if step < 12 else 1 if step < 20 else info["scripted_action"]
                for agent, info in infos.items()
            }
            infos, step = env.step(actions)[4], step + 1
        wins += infos["agent_0"]["won"]
    assert wins <= 2


@pytest.mark.parametrize("race", ["protoss", "terran", "zerg"])
@pytest.mark.parametrize("epo", ["", "_epo"])
def test_smacv2s_configs_load_unedited(test_data, race, epo):
    config = load_config(test_data / "sc2" / "smacv2" / f"sc2_gen_{race}{epo}.yaml", ["env.engine=native"])
    assert (config.env.type, config.train.steps, config.train.count) == ("smacv2", 10_050_000, "env_steps")
    assert (config.env_options.map, config.env_options.action_mask) == (f"10gen_{race}", not epo)
    with simdeck.make(config) as env:
        assert transcript(env, [0])


def test_mended_sightings_show_every_enemy_that_is_in_sight():
    def hidden_in_sight(mend_sightings):
        env, count = SmacV2Env(engine="native", mend_sightings=mend_sightings), 0
        for seed in range(30):
            view = env.reset(seed=seed)[0]["agent_0"]["observation"]
            own, *others = env.batch.tables.shown[0]
            in_sight = [
                np.hypot(each["x"] - own["x"], each["y"] - own["y"]) < own["sight"] for each in others[4:]
            ]
            count += (in_sight > view[4:49].reshape(5, 9).any(axis=1)).sum()
        return count

    assert hidden_in_sight(True) == 0 < hidden_in_sight(False)


def test_the_drop_in_class_counts_its_battles_and_refuses_an_action_that_is_not_available():
    env = StarCraft2Env(
        map_name="3m", seed=0, continuing_episode=True, max_steps=2, replay_dir="", debug=False
    )
    env.reset()
    with pytest.raises(ValueError, match="agent 1 cannot take action 6"):
        env.step([1, 6, 1])
    assert env.step(np.array([1, 2, 4]))[1:] == (
        False,
        {"battle_won": False, "dead_allies": 0, "dead_enemies": 0},
    )
    assert env.get_state_dict()["last_action"].argmax(axis=1).tolist() == [1, 2, 4]
    assert env.step([1, 1, 1])[2]["episode_limit"]
    assert (env.get_stats()["timeouts"], env.get_stats()["win_rate"]) == (1, 0)


@pytest.mark.parametrize(
    "changes",
    [
        {"vector.num_envs": 2},
        {"env.engine": "standin", "vector.num_envs": 2},
    ],
)
@pytest.mark.train
def test_a_teams_dataset_replays_with_its_states_and_masks(tmp_path, monkeypatch, changes):
    import minari

    run(
        "smac_3m",
        {"run.dataset": "team", "run.episodes": 3, "run.policy": "scripted"} | changes,
        out=tmp_path,
    )
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "datasets"))
    dataset, env = minari.load_dataset("team-v0"), StarCraft2Env(map_name="3m")
    assert len(dataset) == 3
    for episode, start in zip(dataset, dataset.storage.get_episode_metadata(range(3)), strict=True):
        env.seed(int(start["seed"]))
        env.reset()
        for step, actions in enumerate(episode.actions, 1):
            assert env.step(actions)[0] == pytest.approx(episode.rewards[step - 1])
            np.testing.assert_array_equal(env.get_state(), episode.observations["state"][step])
            np.testing.assert_array_equal(
                env.get_avail_actions(), episode.observations["agents"]["action_mask"][step]
            )
        assert episode.terminations[-1]


@pytest.mark.train
def test_a_teams_dataset_needs_a_team(tmp_path):
    with pytest.raises(ConfigError, match="team needs a global state"):
        run("nes_demo", {"run.dataset": "team"}, out=tmp_path)
