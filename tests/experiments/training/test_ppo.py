"""simdeck's own `ppo` and `mappo` learn, on tasks whose best returns are known by arithmetic."""

import json
import pickle
import shutil

import numpy as np
import pytest
from gymnasium import spaces

from simdeck import ConfigError, load_config
from simdeck.backend import Entry, declare_entries
from simdeck.experiments.run import run
from simdeck.experiments.trained.checkpoints import list_checkpoints
from simdeck.experiments.trained.history import History
from simdeck.experiments.trained.plan import make_plan
from simdeck.experiments.training import train
from tests.experiments.training.envs import Cue, config_of
from tests.experiments.training.support import QUICK, ROOT, opened_learner, points, state_in, weights
from tests.experiments.training.test_algorithms import training

pytestmark = [pytest.mark.train, pytest.mark.usefixtures("no_pictures")]
SMALL_IMAGES = {"conv_layers": [[8, 4, 4]], "features_dim": 32, "image_stride": 2}
MANY = {"vector.num_envs": 8}


def lesson(config, steps=512, episodes=4, algorithm="ppo", **settings):
    return training(config, algorithm, QUICK["simdeck", "ppo"] | settings, steps, "simdeck", episodes)


def far_cue():
    """Its cue is 900 or 901, which a network cannot tell apart unless it is told the centre."""
    env = Cue(offset=900)
    entries = [Entry(name, centre=900.5, scale=0.5) for name in "ab"]
    env.observation_space = declare_entries(spaces.Box(0, 1000, (2,), np.float32), entries)
    return env


@pytest.mark.parametrize(
    ("sees", "does"),
    [
        *(("vector", does) for does in ("discrete", "box", "wide", "multi", "binary")),
        *((sees, "discrete") for sees in ("image", "float_image", "both")),
    ],
)
def test_it_learns_each_kind_of_observation_and_action(tmp_path, sees, does):
    network = {} if sees == "vector" else SMALL_IMAGES
    config = lesson(config_of(sees=sees, does=does), 1024, policy_kwargs=network, learning_rate=0.003)
    assert train(config, out=tmp_path).summary["eval"]["mean_return"] == 8


def test_it_scales_an_observation_as_the_env_declares(tmp_path):
    config = lesson(config_of() | {"env": {"type": f"{__name__}:far_cue"}})
    assert train(config, out=tmp_path).summary["eval"]["mean_return"] == 8


def test_the_rewards_scale_is_no_matter(tmp_path):
    assert train(lesson(config_of(prize=1e6)), out=tmp_path).summary["eval"]["mean_return"] == 8e6


def test_a_recurrent_policy_remembers_within_an_episode(tmp_path):
    settings = {"gamma": 0.9, "n_steps": 7, "recurrent": True, "policy_kwargs": {"lstm_hidden_size": 8}}
    summary = train(lesson(config_of("Recall"), 2048, 20, **settings), MANY, out=tmp_path).summary
    assert summary["eval"]["mean_return"] == 1  # Without memory it would be 0.5.


@pytest.mark.parametrize("recurrent", [False, True])
@pytest.mark.parametrize(("name", "options"), [("doors_team", {}), ("cue_team", {"does": "box"})])
def test_an_update_starts_from_the_probabilities_that_it_acted_under(tmp_path, name, options, recurrent):
    config = lesson(config_of(name, **options), 60, n_steps=5, recurrent=recurrent, learning_rate=1e-12)
    with opened_learner(config, tmp_path) as learner:
        learner.groups["others"].policy.actor.weights[-1].data *= 300  # So that its inputs matter.
        figures = []
        learner.log_update = lambda group, logged: figures.append(logged["approx_kl"])
        learner.learn(lambda: None)
    assert figures == pytest.approx([0] * 3, abs=1e-9)


@pytest.mark.parametrize(("ending", "values"), [("terminated", [0.5, 10.5]), ("truncated", [1, 21])])
def test_mappos_critic_knows_the_state_and_bootstraps_from_the_last_one(tmp_path, ending, values):
    import torch

    config = lesson(config_of("Sides", weather=10, ending=ending), 8192, algorithm="mappo", gamma=0.5)
    changes = {"train.hyperparameters.learning_rate": {"start": 0.01, "end": 0}}
    with opened_learner(load_config(config, changes), tmp_path) as learner:
        learner.learn(lambda: None)
    found = learner.groups["others"].values_of((torch.zeros(2, 1),), (), torch.tensor([[0.0], [1.0]]))
    assert found.ravel() == pytest.approx(values, abs=0.3)


def test_mappo_learns_and_plays_without_the_state(tmp_path):
    config = lesson(config_of("Sides"), 1024, algorithm="mappo")
    summary = train(config, {"train.groups": {"port": ["left"]}}, out=tmp_path).summary
    assert summary["eval"]["agent_mean_returns"] == {"left": 1, "right": 1}


def test_each_group_has_its_own_policy_in_training_and_in_play(tmp_path):
    config, folder = lesson(config_of("Sides"), 1024), tmp_path / "run"
    assert train(config, out=tmp_path / "shared").summary["eval"]["mean_return"] == 0.5
    train(config, {"train.groups": {"port": ["left"]}}, out=folder)
    assert train(folder, ["train.steps=1100"], resume=True).summary["eval"]["mean_return"] == 1
    all_as_port = {"run.policy": str(folder), "run.policy_options.group": "port"}
    summary = run(config, all_as_port, out=tmp_path / "played").summary
    assert summary["agent_mean_returns"] == {"left": 1, "right": 0}


@pytest.mark.parametrize("limit", [2, 7])
def test_the_cost_settles_at_its_limit(tmp_path, limit):
    settings = {"n_steps": 20, "batch_size": 80, "n_epochs": 2, "ent_coef": 0.03, "learning_rate": 3e-4}
    config = lesson(config_of("Gamble"), 36_000, 0, cost_learning_rate=0.05, **settings)
    train(config, MANY | {"train.cost_limit": limit}, out=tmp_path)
    costs = [point["measures"]["cost"] for point in points(tmp_path, "train")]
    assert np.mean(costs[-10:]) == pytest.approx(limit, abs=0.5)


def test_best_keeps_to_the_cost_limit(tmp_path):
    config = lesson(config_of("Gamble"), 1024, 8) | {"seed": 1}
    changes = {"train.cost_limit": 6.5, "train.eval.deterministic": False, "train.eval.every": 256}
    train(config, changes | {"train.hyperparameters.cost_learning_rate": 1e-6}, out=tmp_path)
    best, last = History(tmp_path).best(), points(tmp_path, "eval")[-1]
    assert best["measures"]["cost"] <= 6.5 < last["measures"]["cost"]
    assert best["steps"] in [each.steps for each in list_checkpoints(tmp_path)]


def test_the_seed_alone_decides_the_weights(tmp_path):
    import torch

    def trained(name, *overrides):
        torch.manual_seed(len(name))
        return weights(train(lesson(config_of(does="box"), 128, 0), overrides, out=tmp_path / name).folder)

    assert trained("a").equal(trained("in workers", "vector.executor=process"))
    assert not trained("b").equal(trained("c", "seed=1"))


def test_resuming_restores_all_that_was_saved(tmp_path):
    config = load_config(lesson(config_of("Gamble"), 256, 0), ["train.cost_limit=0"])
    (checkpoint,) = list_checkpoints(train(config, out=tmp_path / "run").folder)
    with opened_learner(config, tmp_path) as learner:
        learner.load(checkpoint.folder, checkpoint.steps)
        learner.save(tmp_path)
        before, after = state_in(checkpoint.folder), state_in(tmp_path)
        learner.learn(lambda: None)
        assert not np.array_equal(learner.weights()["policy.actor.biases.0"], before["policy.actor.biases.0"])
    assert before["cost_weight"] > 0
    assert before["optimiser.steps"] == 4 * 4 * 2
    assert all(before[name].equal(after[name]) for name in before.keys() - {"policy"})


def test_a_warm_start_may_change_the_algorithm_and_add_groups(tmp_path):
    first = train(lesson(config_of("Sides"), 128, 0), out=tmp_path / "first").folder
    config = lesson(config_of("Sides"), 1, 0, "mappo", learning_rate=1e-12)
    changes = {"train.start_from": str(first), "train.groups": {"port": ["left"]}}
    assert weights(train(config, changes, out=tmp_path / "second").folder).allclose(weights(first))


def test_a_checkpoint_is_plain_data_and_a_pickle_in_it_is_not_run(tmp_path):
    class Trap:
        def __reduce__(self):
            return shutil.rmtree, (str(tmp_path),)

    config = lesson(config_of(), 64, 0)
    (checkpoint,) = list_checkpoints(train(config, out=tmp_path / "run").folder)
    assert sorted(each.suffix for each in checkpoint.folder.iterdir()) == [".json", ".json", ".npz"]
    path, playing = checkpoint.folder / "weights-0.npz", {"run.policy": str(tmp_path / "run")}
    np.savez(path, **{"policy.actor.biases.0": np.array(Trap())})
    with pytest.raises(ConfigError, match="cannot be loaded"):
        run(config, playing, out=tmp_path / "a")
    path.write_bytes(pickle.dumps(Trap()))
    with pytest.raises(ConfigError, match="cannot be loaded"):
        run(config, playing, out=tmp_path / "b")


def test_a_description_of_a_huge_network_is_refused_before_it_is_built(tmp_path):
    config = lesson(config_of(), 64, 0)
    (checkpoint,) = list_checkpoints(train(config, out=tmp_path / "run").folder)
    stored = json.loads((path := checkpoint.folder / "network.json").read_text())
    stored["blueprint"]["parts"][0]["shape"] = [10**11]
    path.write_text(json.dumps(stored))
    with pytest.raises(ConfigError, match="size mismatch"):
        run(config, {"run.policy": str(tmp_path / "run")}, out=tmp_path / "played")


def test_a_copy_of_its_file_is_a_learner(tmp_path):
    source = (ROOT / "simdeck/learners/own/ppo.py").read_text()
    (tmp_path / "mine.py").write_text(
        source.replace("value_loss - gain", "value_loss + gain")
        + "from dataclasses import replace\nfrom simdeck import LEARNER_REGISTRY\n"
        + "LEARNER_REGISTRY.register('contrary', replace(LEARNER_REGISTRY.record('simdeck'), target=PPO))\n"
    )
    config = lesson(config_of()) | {"imports": [str(tmp_path / "mine.py")]}
    config["train"]["library"] = "contrary"
    assert train(config, out=tmp_path / "run").summary["eval"]["mean_return"] == 0


@pytest.mark.parametrize(
    ("source", "overrides", "envs"),
    [
        ("metadrive_fast", ["train.hyperparameters={n_steps: 16, batch_size: 100}"], 50),
        ("metadrive_fast", ["vector.num_envs=3"], 3),
        ("metadrive_fast", ["train.library=sb3"], 1),
        ("metadrive_multi", ["env.engine=native", "env.num_agents=5"], 4),
        ({"env": {"type": "gymnasium", "id": "CartPole-v1"}}, ["train.hyperparameters.n_steps=2"], 16),
    ],
)
def test_an_unset_number_of_envs_is_the_learners_choice(source, overrides, envs):
    assert make_plan(load_config(source, overrides)).env_count == envs


@pytest.mark.parametrize(
    ("source", "overrides", "executor"),
    [
        ("drive_metadrive", [], "serial"),
        ("drive_metadrive", ["vector.workers=2"], None),
        ("drive_metadrive", ["vector.timeout_s=5"], None),
        ("drive_metadrive", ["wrappers=['gymnasium.wrappers:OrderEnforcing']"], None),
        ("metadrive_fast", [], None),
        ("nes_demo", ["env.engine=native"], None),
    ],
)
def test_only_a_small_batch_stays_in_this_process(source, overrides, executor):
    assert make_plan(load_config(source, overrides)).with_envs().vector.executor == executor


@pytest.mark.parametrize(
    ("name", "changes", "message"),
    [
        ("Cue", {"train.algorithm": "mappo"}, "needs a global state"),
        ("Cue", {"train.cost_limit": 1}, "gives no info"),
        ("Cue", {"train.cost_limit": 1, "train.library": "sb3"}, "sb3's ppo cannot honour it"),
        ("Cue", {"train.groups": {"a": ["b"]}}, "has no agent b"),
        ("Sides", {"train.groups": {"a": ["left"], "b": ["left"]}}, "left is also in another group"),
        ("Cue", {"train.hyperparameters.use_sde": True}, "use_sde.*set train.library: sb3"),
        ("Cue", {"train.hyperparameters.policy_kwargs.ortho_init": False}, "set train.library: sb3"),
        ("Cue", {"train.hyperparameters.n_timesteps": 5}, "set train.steps"),
        ("Cue", {"train.hyperparameters.learning_rate": "lin_1e-3"}, "start: 1e-3, end: 0"),
        ("Cue", {"train.hyperparameters.policy_kwargs.lstm_hidden_size": 4}, "without recurrent"),
        ("Cue", {"env.sees": "image", "train.hyperparameters.policy_kwargs.image_stride": 2}, "18 by 20"),
    ],
)
def test_what_cannot_work_is_refused_and_leaves_no_folder(tmp_path, name, changes, message):
    with pytest.raises(ConfigError, match=message):
        train(lesson(config_of(name), 64, 0), changes, out=tmp_path / "run")
    assert not (tmp_path / "run").exists()
