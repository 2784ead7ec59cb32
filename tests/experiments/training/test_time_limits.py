"""A time limit or a lost worker is no ending. With a discount of 0.5, `Toll`'s one state is worth 2."""

import numpy as np
import pytest

from tests.experiments.training.envs import config_of
from tests.experiments.training.support import QUICK, opened_learner
from tests.experiments.training.test_algorithms import training

SETTINGS = {
    ("simdeck", "ppo"): QUICK["simdeck", "ppo"] | {"gamma": 0.5},
    ("sb3", "ppo"): QUICK["sb3", "ppo"] | {"gamma": 0.5},
    ("sb3", "dqn"): QUICK["sb3", "dqn"] | {"gamma": 0.5, "target_update_interval": 32},
    ("ding", "ppo"): {
        "collect": {"n_sample": 32, "discount_factor": 0.5},
        "learn": {"batch_size": 32, "epoch_per_collect": 8, "learning_rate": 0.003, "value_norm": False},
    },
    ("ding", "dqn"): {
        "discount_factor": 0.5,
        "nstep": 3,
        "collect": {"n_sample": 32},
        "learn": {
            "batch_size": 16,
            "update_per_collect": 16,
            "learning_rate": 0.003,
            "target_update_freq": 8,
        },
    },
}


def value_of(learner):
    import torch

    seen = torch.ones(1, 2)
    if learner.task.options.library == "simdeck":
        return learner.groups["others"].values_of((seen,), (), None).item()
    is_ppo = learner.task.options.algorithm == "ppo"
    if learner.task.options.library == "sb3":
        policy = learner.model.policy
        return (policy.predict_values(seen) if is_ppo else policy.q_net(seen)).max().item()
    model, seen = learner._policy._model, {"observation": seen, "action_mask": torch.ones(1, 2)}
    return (model(seen, "compute_critic")["value"] if is_ppo else model(seen)["logit"]).max().item()


@pytest.mark.parametrize(("ending", "value"), [("truncated", 2), ("terminated", 1)])
@pytest.mark.parametrize(
    ("library", "algorithm"),
    [
        pytest.param(*key, marks=pytest.mark.ding if key[0] == "ding" else pytest.mark.train)
        for key in SETTINGS
    ],
)
def test_the_learnt_value_counts_what_follows_a_time_limit(tmp_path, library, algorithm, ending, value):
    env = config_of("Toll", ending=ending, length=1)
    config = training(env, algorithm, SETTINGS[library, algorithm], 640, library)
    with opened_learner(config, tmp_path) as learner:
        learner.learn(lambda: None)
        assert value_of(learner) == pytest.approx(value, abs=0.15)


def crashing(does):
    env = config_of("Toll", ending="lost", length=3, does=does)
    return env | {"vector": {"num_envs": 1, "executor": "serial", "max_restarts": 100}}


@pytest.mark.train
def test_sb3_stores_a_lost_episode_as_one_that_goes_on(tmp_path):
    with opened_learner(training(crashing("box"), "sac", {"learning_starts": 5}, 6), tmp_path) as learner:
        learner.learn(lambda: None)
    buffer = learner.model.replay_buffer
    assert buffer.dones[:6, 0].tolist() == [0, 0, 1] * 2
    assert not buffer.sample(100).dones.any()


@pytest.mark.ding
def test_di_engine_stores_a_lost_episode_as_one_that_goes_on(tmp_path):
    settings = {"random_collect_size": 4, "collect": {"n_sample": 6}, "learn": {"batch_size": 2}}
    with opened_learner(training(crashing("box"), "sac", settings, 6, "ding"), tmp_path) as learner:
        learner.learn(lambda: None)
        stored = learner._buffer.state_dict()["data"][:6]
    assert [(each["reward"].item(), each["done"]) for each in stored] == [
        (1, False),
        (1, False),
        (0, False),
    ] * 2


@pytest.mark.train
@pytest.mark.parametrize("engine", ["native", "metadrive"])
def test_a_trip_that_times_out_goes_on_from_the_cars_last_observation(tmp_path, engine):
    env = {"type": "metadrive_multi", "engine": engine, "num_agents": 2, "max_steps": 3}
    config = training({"env": env}, "sac", {"learning_starts": 5, "batch_size": 2}, 6)
    with opened_learner(config, tmp_path) as learner:
        learner.learn(lambda: None)
    buffer = learner.model.replay_buffer
    assert buffer.dones[:6, 0].tolist() == buffer.timeouts[:6, 0].tolist() == [0, 0, 0, 0, 1, 1]
    before, last = buffer.observations[4:6], buffer.next_observations[4:6]
    assert 0 < np.abs(last - before).mean() < 0.05 < last.mean()
