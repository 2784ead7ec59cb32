"""Every algorithm trains, resumes and plays, and memory reaches those that use it."""

import numpy as np
import pytest

from simdeck import LEARNER_REGISTRY, ConfigError
from simdeck.experiments.trained.checkpoints import list_checkpoints
from simdeck.experiments.training import train
from tests.experiments.training.envs import config_of
from tests.experiments.training.support import QUICK, opened_learner, weights

pytestmark = pytest.mark.usefixtures("no_pictures")
PPO = QUICK["sb3", "ppo"]
SMALL = {"policy_kwargs": {"net_arch": [8]}}
REPLAYING = {"learning_starts": 8, "batch_size": 8, "train_freq": 4, **SMALL}
OTHERS = {
    "a2c": ("discrete", SMALL),
    "trpo": ("discrete", {"n_steps": 8, "batch_size": 8, **SMALL}),
    "qrdqn": ("discrete", REPLAYING),
    "ars": ("box", {"n_delta": 2, "zero_policy": False}),
    "td3": ("box", {**REPLAYING, "action_noise": {"type": "ornstein-uhlenbeck", "std": 0.2}}),
    **dict.fromkeys(("sac", "ddpg", "tqc", "crossq"), ("box", REPLAYING)),
}


def training(config, algorithm, hyperparameters, steps, library="sb3", episodes=2):
    section = {"library": library, "algorithm": algorithm, "hyperparameters": hyperparameters, "threads": 1}
    evaluation = {"episodes": episodes, "every": 10**6 if episodes else None}
    return {**config, "train": {**section, "steps": steps, "checkpoint_every": 10**6, "eval": evaluation}}


def test_each_of_sb3s_algorithms_has_a_test():
    elsewhere = {"ppo", "dqn", "maskable_ppo", "recurrent_ppo"}
    assert LEARNER_REGISTRY.record("sb3").algorithms.keys() == OTHERS.keys() | elsewhere


@pytest.mark.train
@pytest.mark.parametrize("algorithm", OTHERS)
def test_an_algorithm_trains_resumes_and_is_evaluated(tmp_path, algorithm):
    does, hyperparameters = OTHERS[algorithm]
    env = config_of("Cue" if algorithm == "ars" else "cue_team", does=does)
    steps = train(training(env, algorithm, hyperparameters, 32), out=tmp_path).summary["steps"]
    before = weights(tmp_path)
    summary = train(tmp_path, {"train.steps": steps + 48}, resume=True).summary
    assert summary["steps"] >= steps + 48
    assert len(summary["eval"]["returns"]) == 2
    assert 0 < (weights(tmp_path) - before).abs().mean() < 0.2


@pytest.mark.train
def test_sac_resumes_with_its_entropy_coefficient(tmp_path):
    config = training(config_of(does="box"), "sac", {**REPLAYING, "learning_rate": 0.1}, 64, episodes=0)
    (checkpoint,) = list_checkpoints(train(config, out=tmp_path / "run").folder)
    from stable_baselines3 import SAC

    with opened_learner(config, tmp_path) as learner:
        learner.load(checkpoint.folder, checkpoint.steps)
        assert learner.model.log_ent_coef == SAC.load(checkpoint.folder / "model.zip").log_ent_coef != 0


@pytest.mark.ding
def test_di_engines_sac_learns_within_the_bounds_and_resumes_with_its_temperature(tmp_path):
    import torch

    learn = {"batch_size": 32, "update_per_collect": 8, "discount_factor": 0.1}
    learn |= {"learning_rate_q": 0.01, "learning_rate_policy": 0.01}
    settings = {"random_collect_size": 64, "collect": {"n_sample": 32}, "learn": learn}
    config = training(config_of(does="wide"), "sac", settings, 512, "ding", episodes=5)
    assert train(config, out=tmp_path / "run").summary["eval"]["mean_return"] == 8
    last = list_checkpoints(tmp_path / "run")[-1]
    with opened_learner(config, tmp_path) as learner:
        learner.load(last.folder, last.steps)
        learner.save(tmp_path)
    before, after = (torch.load(each / "model.pth.tar")["temperature"] for each in (last.folder, tmp_path))
    assert before == after != np.log(np.float32(0.2))


@pytest.mark.train
def test_recurrent_ppo_remembers_within_an_episode_when_it_plays(tmp_path):
    settings = PPO | {
        "gamma": 0.9,
        "batch_size": 64,
        "policy_kwargs": {"lstm_hidden_size": 8, "net_arch": []},
    }
    config = training(
        config_of("Recall"), "recurrent_ppo", settings | {"learning_rate": 0.05}, 512, episodes=20
    )
    assert train(config, out=tmp_path).summary["eval"]["mean_return"] == 1  # Without memory it would be 0.5.


@pytest.mark.train
def test_an_algorithm_of_your_own_gets_its_arguments_and_whole_infos(tmp_path):
    (tmp_path / "mine.py").write_text(
        "from stable_baselines3 import PPO\n"
        "class Mine(PPO):\n"
        "    def __init__(self, *arguments, out: str, **keywords):\n"
        "        super().__init__(*arguments, **keywords)\n"
        "        self.out = out\n"
        "    def _update_info_buffer(self, infos, dones=None):\n"
        "        with open(self.out, 'a') as file:\n"
        "            print(infos[0]['lives'], file=file)\n"
    )
    settings = {"n_steps": 4, "batch_size": 8, "out": str(tmp_path / "lives")}
    env = {**config_of(), "env": {"type": "tests.toys:Counter"}}
    config = training(env, f"{tmp_path}/mine.py:Mine", settings, 8)
    assert train(config, out=tmp_path / "run").summary["eval"]["mean_return"] == sum(range(13))
    assert (tmp_path / "lives").read_text().split() == ["3", "3", "3", "2"]
    with pytest.raises(ConfigError, match="did you mean n_steps"):
        train(config, ["train.hyperparameters.n_step=4"], out=tmp_path / "other")
