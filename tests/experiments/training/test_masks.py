"""No policy or learner takes an action that the env's mask forbids. `Doors` raises if one does."""

from collections import Counter

import numpy as np
import pytest
from gymnasium import spaces

from simdeck import BadResultError, ConfigError
from simdeck.experiments.run import run
from simdeck.experiments.training import train
from simdeck.policies import ConstantPolicy, RandomPolicy
from tests.experiments.training.envs import config_of
from tests.experiments.training.support import QUICK, opened_learner, searching
from tests.experiments.training.test_algorithms import OTHERS, PPO, REPLAYING, SMALL, training

pytestmark = pytest.mark.usefixtures("no_pictures")
CONVENTIONS = ("info", "observation", "method")
LSTM = {"policy_kwargs": {"lstm_hidden_size": 8, "net_arch": []}}


@pytest.mark.parametrize("policy", ["random", "constant"])
@pytest.mark.parametrize("mask_in", CONVENTIONS)
@pytest.mark.parametrize("wrappers", [[], ["flatten", "normalize_observation", "frame_stack"]])
def test_a_built_in_policy_keeps_to_the_mask(tmp_path, policy, mask_in, wrappers):
    config = config_of("Doors", wrappers, mask_in=mask_in)
    summary = run(config, {"run.policy": policy, "run.episodes": 8}, out=tmp_path).summary
    # The first open door never pays.
    assert 0 < summary["mean_return"] < 4 if policy == "random" else summary["mean_return"] == 0


@pytest.mark.parametrize(
    ("space", "mask", "allowed"),
    [
        (spaces.Discrete(4, start=1), [1, 0, 0, 1], {(1,), (4,)}),
        (spaces.MultiDiscrete([2, 3]), (np.int8([0, 1]), np.int8([1, 0, 1])), {(1, 0), (1, 2)}),
        (spaces.MultiDiscrete([2, 3]), [0, 1, 1, 0, 1], {(1, 0), (1, 2)}),
        (spaces.MultiBinary(3), np.int8([1, 0, 2]), {(1, 0, 0), (1, 0, 1)}),  # Gymnasium's form.
        (spaces.MultiBinary(2), [0, 1, 1, 1], {(1, 0), (1, 1)}),  # sb3-contrib's.
    ],
)
def test_random_takes_each_allowed_action_as_often(space, mask, allowed):
    policy = RandomPolicy(None, space)
    policy.reset(0)
    taken = Counter(tuple(np.ravel(policy.act(None, {"action_mask": mask}))) for _ in range(400))
    assert taken.keys() == allowed
    assert min(taken.values()) > 170


@pytest.mark.parametrize("policy_class", [RandomPolicy, ConstantPolicy])
def test_the_parts_of_a_nested_action_keep_to_their_masks(policy_class):
    pair = spaces.Tuple([spaces.Discrete(3), spaces.Box(0, 1)])
    policy = policy_class(None, spaces.Dict(kind=spaces.Discrete(4), pair=pair))
    policy.reset(0)
    mask = {"kind": np.int8([0, 0, 1, 0]), "pair": (np.int8([0, 1, 0]), None)}
    actions = [policy.act(None, {"action_mask": mask}) for _ in range(20)]
    assert {(each["kind"], each["pair"][0]) for each in actions} == {(2, 1)}


@pytest.mark.ding
def test_di_engines_random_action_keeps_to_the_mask():
    from simdeck.integrations.ding import DingEnv

    env = DingEnv({"config": config_of("Doors", length=40)})
    env.seed(0)
    env.reset()
    assert 10 < sum(env.step(env.random_action()).reward.item() for _ in range(40)) < 30
    env.close()


def test_constant_keeps_its_action_while_that_is_allowed():
    policy = ConstantPolicy(None, spaces.Discrete(3), action=2)
    assert [policy.act(None, {"action_mask": mask}) for mask in ([1, 0, 1], [0, 1, 0])] == [2, 1]
    with pytest.raises(BadResultError, match="has 2 flags"):
        policy.act({"action_mask": [1, 1]}, {})


@pytest.mark.parametrize(
    ("library", "algorithm", "settings", "name", "mask_in"),
    [
        pytest.param(library, *rest, marks=pytest.mark.ding if library == "ding" else pytest.mark.train)
        for library, *rest in [
            *(("sb3", "maskable_ppo", PPO | SMALL, "Doors", each) for each in CONVENTIONS),
            *(("simdeck", "ppo", PPO | SMALL, "Doors", each) for each in CONVENTIONS),
            ("simdeck", "ppo", PPO | SMALL | {"recurrent": True}, "doors_team", "info"),
            ("sb3", "maskable_ppo", PPO | SMALL, "doors_team", "info"),
            ("sb3", "ppo", PPO | SMALL, "Doors", "method"),
            ("sb3", "ppo", PPO | SMALL, "doors_team", "observation"),
            ("sb3", "recurrent_ppo", PPO | LSTM, "doors_team", "info"),
            ("sb3", "dqn", QUICK["sb3", "dqn"] | SMALL, "Doors", "info"),
            ("ding", "ppo", QUICK["ding", "ppo"], "Doors", "method"),
            ("ding", "dqn", QUICK["ding", "dqn"], "doors_team", "info"),
        ]
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_learner_finds_the_best_open_door(tmp_path, library, algorithm, settings, name, mask_in):
    config = training(config_of(name, mask_in=mask_in), algorithm, settings, 768, library, episodes=5)
    assert train(config, out=tmp_path / "run").summary["eval"]["mean_return"] == 4
    if "ppo" in algorithm:
        sampling = {"run.policy": str(tmp_path / "run"), "run.policy_options.deterministic": False}
        assert run(config, sampling, out=tmp_path / "played").summary["mean_return"] > 2


@pytest.mark.train
@pytest.mark.parametrize("algorithm", ["a2c", "trpo", "qrdqn", "ars"])
def test_the_other_algorithms_train_and_resume_without_trying_a_shut_door(tmp_path, algorithm):
    settings = OTHERS[algorithm][1] | ({"sub_sampling_factor": 2} if algorithm == "trpo" else {})
    train(training(config_of("Doors"), algorithm, settings, 48), out=tmp_path)
    assert train(tmp_path, {"train.steps": 128}, resume=True).summary["steps"] >= 128


def test_the_example_learner_keeps_to_the_mask(tmp_path):
    assert train(searching(config_of("Doors")), out=tmp_path).summary["eval"]["mean_return"] > 2


@pytest.mark.train
def test_ppo_updates_under_the_masks_that_it_acted_under(tmp_path):
    config = training(config_of("Doors"), "ppo", PPO | SMALL | {"learning_rate": 0.0}, 64)
    scalars = {}
    with opened_learner(config, tmp_path) as learner:
        learner.model.dump_logs = lambda: scalars.update(learner.model.logger.name_to_value)
        learner.learn(lambda: None)
    assert scalars["train/approx_kl"] == pytest.approx(0, abs=1e-6)
    assert scalars["train/entropy_loss"] == pytest.approx(-np.log(2), abs=0.01)


@pytest.mark.train
def test_dqns_target_is_the_best_allowed_value(tmp_path):
    import torch

    settings = REPLAYING | {
        "gamma": 0.5,
        "learning_rate": 0.05,
        "train_freq": 1,
        "target_update_interval": 20,
    }
    config = training(
        config_of("Toll", mask=True), "dqn", settings | {"policy_kwargs": {"net_arch": []}}, 600
    )
    with opened_learner(config, tmp_path) as learner:
        network = learner.model.q_net
        network.q_net[0].bias.data[1] = 100  # Never taken, so never corrected.
        learner.learn(lambda: None)
    assert network(torch.ones(1, 2))[0, 0].item() == pytest.approx(2, abs=0.2)


@pytest.mark.train
def test_masked_ppo_is_refused_where_there_is_no_mask(tmp_path):
    with pytest.raises(ConfigError, match="needs an action_mask"):
        train(training(config_of(), "maskable_ppo", PPO, 64, episodes=0), out=tmp_path / "run")
    assert not (tmp_path / "run").exists()
