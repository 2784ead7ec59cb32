"""Each library and algorithm learns, on every kind of env, and what it writes can be played."""

import json

import numpy as np
import pytest

from simdeck.experiments.run import run
from simdeck.experiments.trained.checkpoints import list_checkpoints
from simdeck.experiments.training import train
from tests.experiments.training.envs import config_of
from tests.experiments.training.support import (
    command,
    experiment,
    points,
    saved,
    train_watching_weights,
    weights,
)

each_library = pytest.mark.parametrize(
    "library", [pytest.param("sb3", marks=pytest.mark.train), pytest.param("ding", marks=pytest.mark.ding)]
)
each_algorithm = pytest.mark.parametrize("algorithm", ["ppo", "dqn"])


@each_library
@each_algorithm
def test_it_learns_the_best_policy_and_run_plays_it(tmp_path, library, algorithm):
    config = experiment(config_of(), algorithm, library, episodes=5)
    trained = train(config, out=tmp_path / "a run é")
    assert points(trained.folder, "eval")[0]["mean_return"] < 8
    assert trained.summary["eval"]["returns"] == [8] * 5
    played = run(config, {"run.policy": str(trained.folder), "run.videos": 1}, out=tmp_path / "played")
    assert played.summary["mean_return"] == 8
    assert (played.folder / "videos" / "episode-0000.mp4").stat().st_size


@each_library
@each_algorithm
def test_agents_of_unequal_lives_share_one_policy(tmp_path, library, algorithm):
    summary = train(experiment(config_of("cue_team"), algorithm, library, 1024), out=tmp_path).summary
    assert summary["eval"]["mean_return"] == (2 + 8) / 2
    assert points(tmp_path, "train")[-2]["mean_length"] == pytest.approx(5, abs=1.5)


@each_library
@pytest.mark.parametrize("does", ["box", "lever"])
def test_ppo_learns_continuous_actions_and_keeps_them_in_bounds(tmp_path, library, does):
    summary = train(experiment(config_of(does=does), "ppo", library, 1024), out=tmp_path).summary
    assert summary["eval"]["mean_return"] == 8


@pytest.mark.train
@pytest.mark.parametrize(
    ("algorithm", "env", "network"),
    [
        ("ppo", config_of(sees="image", does="multi"), "ActorCriticCnnPolicy"),
        ("dqn", config_of(sees="float_image"), "CnnPolicy"),
        ("ppo", config_of(sees="number", does="binary"), "ActorCriticPolicy"),
        ("ppo", config_of("cue_team", sees="both"), "MultiInputActorCriticPolicy"),
        ("dqn", config_of("cue_team", sees="both"), "MultiInputPolicy"),
    ],
)
def test_the_network_follows_the_observation_and_sb3_itself_loads_it(tmp_path, algorithm, env, network):
    import stable_baselines3

    _, changed = train_watching_weights(experiment(env, algorithm, steps=64), tmp_path)
    assert changed
    model = getattr(stable_baselines3, algorithm.upper()).load(
        list_checkpoints(tmp_path)[-1].folder / "model.zip"
    )
    assert type(model.policy).__name__ == network
    assert model.action_space.contains(model.predict(model.observation_space.sample())[0])


@pytest.mark.parametrize(
    ("library", "algorithm", "preset"),
    [
        pytest.param("sb3", "dqn", "nes_demo", marks=pytest.mark.train),
        pytest.param("sb3", "ppo", "md_macro", marks=pytest.mark.train),
        pytest.param("sb3", "ppo", "carla_demo", marks=pytest.mark.train),
        pytest.param("sb3", "ppo", "sc2_train", marks=pytest.mark.train),
        pytest.param("ding", "ppo", "nes_demo", marks=pytest.mark.ding),
        pytest.param("ding", "dqn", "nes_demo", marks=pytest.mark.ding),
        pytest.param("ding", "ppo", "md_macro", marks=pytest.mark.ding),
    ],
)
def test_weights_change_on_each_backend_and_the_checkpoint_plays(tmp_path, library, algorithm, preset):
    small = [{"resize": {"width": 40, "height": 40}}] * (preset != "sc2_train")
    env = {"extends": preset, "wrappers": ["inherit", {"time_limit": {"max_steps": 16}}, *small]}
    config = experiment(env, algorithm, library, steps=64, episodes=0)
    summary, changed = train_watching_weights(config, tmp_path / "trained")
    assert changed
    assert summary["steps"] >= 64
    assert preset != "md_macro" or summary["engine"] == "metadrive"
    played = run(
        config, {"run.policy": str(tmp_path / "trained"), "run.episodes": 1}, out=tmp_path / "played"
    )
    assert played.summary["steps"] > 0


@each_library
def test_one_seed_gives_the_same_weights_however_often_it_evaluates(tmp_path, library):
    config = experiment(config_of(), "ppo", library, steps=192)
    runs = {
        "plain": [],
        "evaluated": ["train.eval.every=64", "train.eval.deterministic=false"],
        "other": ["seed=1"],
    }
    plain, evaluated, other = (
        weights(train(config, each, out=tmp_path / name).folder) for name, each in runs.items()
    )
    assert plain.equal(evaluated)
    assert not plain.equal(other)


@pytest.mark.train
def test_returns_are_raw_and_evaluation_has_its_own_overrides(tmp_path):
    env = config_of(prize=10, wrappers=["clip_reward", "normalize_reward"])
    lengths = ["train.eval.overrides=[env.length=3]", "vector.overrides=[[env.length=8]]"]
    summary = train(experiment(env), lengths, out=tmp_path).summary
    assert summary["eval"]["returns"] == [30, 30]
    assert 60 < points(tmp_path, "train")[-1]["mean_return"] <= 80


@pytest.mark.train
def test_evaluation_and_run_normalise_as_training_did(tmp_path):
    # In episodes of one step, statistics that started afresh would hide the cue.
    config = experiment(config_of(offset=500, length=1, wrappers=["normalize_observation"]), episodes=20)
    trained = train(config, out=tmp_path / "trained")
    assert trained.summary["eval"]["mean_return"] == 1
    stored = json.loads(
        (list_checkpoints(trained.folder)[-1].folder / "normalize_observation-0.json").read_text()
    )
    (moments,) = stored["agents"].values()
    np.testing.assert_allclose(moments["mean"], 500.5, atol=0.1)
    assert (
        run(config, {"run.policy": str(trained.folder)}, out=tmp_path / "played").summary["mean_return"] == 1
    )


@pytest.mark.train
@pytest.mark.parametrize("library", ["simdeck", "sb3"])
def test_unlike_envs_share_one_normaliser(tmp_path, library):
    config = experiment(config_of(length=1, wrappers=["normalize_observation"]), library=library, episodes=0)
    train(
        config, ["vector.num_envs=2", "vector.overrides=[[env.offset=400], [env.offset=600]]"], out=tmp_path
    )
    stored = json.loads((list_checkpoints(tmp_path)[-1].folder / "normalize_observation-0.json").read_text())
    (moments,) = stored["agents"].values()
    np.testing.assert_allclose(moments["mean"], 500.5, atol=1)
    np.testing.assert_allclose(moments["variance"], 100**2, rtol=0.01)


@pytest.mark.train
def test_hyperparameters_reach_the_library(tmp_path):
    import torch
    from stable_baselines3 import PPO

    given = [
        "train.hyperparameters.learning_rate={start: 1e-2, end: 2e-3}",
        "train.hyperparameters.n_steps=1.6e1",
        "train.hyperparameters.policy_kwargs={net_arch: [7], activation_fn: torch.nn.ELU}",
    ]
    train(experiment(config_of(), steps=64, episodes=0), given, out=tmp_path)
    model = PPO.load(list_checkpoints(tmp_path)[-1].folder / "model.zip")
    layer, activation = model.policy.mlp_extractor.policy_net
    assert (model.n_steps, layer.out_features, type(activation)) == (16, 7, torch.nn.ELU)
    assert model.policy.optimizer.param_groups[0]["lr"] == pytest.approx(2e-3)


@pytest.mark.ding
def test_hyperparameters_reach_di_engine(tmp_path):
    import torch

    given = [
        "train.hyperparameters.model.encoder_hidden_size_list=[7, 9]",
        "train.hyperparameters.priority=true",
        "train.hyperparameters.nstep=3",
    ]
    train(experiment(config_of(), "dqn", "ding", 64, episodes=0), given, out=tmp_path)
    state = torch.load(list_checkpoints(tmp_path)[-1].folder / "model.pth.tar")
    assert state["model"]["encoder.init.weight"].shape == (7, 2)
    assert state["optimizer"]["param_groups"][0]["lr"] == 0.003
    assert state["last_iter"] == 2 * 8


@each_library
def test_the_command_writes_a_run_folder_and_prints_only_its_summary(tmp_path, library):
    import cv2
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    folder, config = tmp_path / "run", saved(experiment(config_of(), "ppo", library), tmp_path / "exp.yaml")
    done = command("train", config, "train.eval.every=256", "--json", "--out", folder)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == json.loads((folder / "summary.json").read_text())
    assert "512/512" in done.stderr
    assert cv2.imread(str(folder / "curve.png")).shape == (360, 640, 3)
    board = EventAccumulator(str(folder / "tensorboard")).Reload()
    logged = [(event.step, event.value) for event in board.Scalars("eval_episodes/mean_return")]
    assert logged == [(point["steps"], point["mean_return"]) for point in points(folder, "eval")]
    assert len(logged) == 3
    assert any("loss" in tag for tag in board.Tags()["scalars"])


@pytest.mark.train
@pytest.mark.ray
def test_evaluation_finds_room_on_a_cluster_that_training_fills(tmp_path):
    import ray

    from simdeck.config.vector import RayOptions
    from simdeck.workers.executors.ray import connected

    with connected(RayOptions(address="local")):
        vector = {"num_envs": 2, "executor": "ray", "ray": {"num_cpus": ray.cluster_resources()["CPU"]}}
        summary = train(experiment({**config_of(), "vector": vector}, episodes=1), out=tmp_path).summary
    assert summary["eval"]["returns"] == [8]
