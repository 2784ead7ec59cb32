"""A multi-agent env with some agents played: as an env, and in training."""

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from pettingzoo.test import parallel_api_test

from simdeck import ConfigError, load_config, make, make_vec
from simdeck.experiments.run import evaluate
from simdeck.experiments.trained import policy
from simdeck.experiments.trained.checkpoints import list_checkpoints
from simdeck.experiments.trained.plan import evaluation_config
from simdeck.experiments.training import Opponents, train
from simdeck.policies import RandomPolicy
from tests.experiments.training.envs import config_of
from tests.experiments.training.support import experiment, points, searching
from tests.toys import Counter, Team

pytestmark = pytest.mark.usefixtures("no_pictures")


def trio():
    return Team({"a": Counter(length=2), "b": Counter(length=3), "c": Counter(length=9)})


def test_with_one_agent_left_it_is_a_gymnasium_env_that_ends_with_that_agent():
    team = trio()
    env = Opponents(team, {"a": "constant", "c": "random"}, {"a": {"action": 2}})
    check_env(env, skip_render_check=True)
    env.reset(seed=0)
    assert [env.step(1)[1:3] for _ in range(3)] == [(1, False), (2, False), (3, True)]
    assert [team.members[agent].actions for agent in "ab"] == [[2, 2], [1, 1, 1]]
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.step(1)


def test_with_several_left_it_is_a_parallel_env():
    env = Opponents(trio(), {"c": RandomPolicy(None, Counter().action_space)})
    assert env.possible_agents == ["a", "b"]
    parallel_api_test(env, num_cycles=10)


def test_the_opponents_follow_the_seed_and_differ_between_episodes():
    def actions(*seeds):
        team = trio()
        env = Opponents(team, {"a": "random", "b": "random"})
        for seed in seeds:
            env.reset(seed=seed)
            for _ in range(9):
                env.step(0)
            yield team.members["a"].actions + team.members["b"].actions

    first = list(actions(0, None, None))
    assert first == list(actions(0, None, None)) != list(actions(1, None, None))
    assert first != [first[0]] * 3


@pytest.mark.parametrize(
    ("env", "played", "message"),
    [
        (trio, {"d": "random"}, "has no agent d; it has a, b, c"),
        (trio, {"a": "randon"}, "opponents.a: unknown policy 'randon'; did you mean random"),
        (trio, dict.fromkeys("abc", "random"), "leave at least one"),
        (Counter, {"a": "random"}, "an env with several agents"),
    ],
)
def test_wrong_opponents_are_refused(env, played, message):
    with pytest.raises(ConfigError, match=message):
        Opponents(env(), played)


def test_as_a_wrapper_it_lets_agents_of_unequal_spaces_into_a_vector_env():
    config = config_of("cue_team", [{"opponents": {"policy": {"long": "random"}}}], other_does="box")
    with make_vec(config) as envs:
        envs.reset(seed=0)
        assert [envs.step(np.zeros(2, int))[2].tolist() for _ in range(2)] == [[False] * 2, [True] * 2]


@pytest.mark.slow
def test_the_wrapper_finds_the_backends_scripted_player():
    with make("sc2_1v1", ["wrappers=[sc2_discrete, {opponents: {policy: {player_2: scripted}}}]"]) as env:
        assert isinstance(env, gymnasium.Env)
        env.reset(seed=0)
        assert env.observation_space.contains(env.step(0)[0])


def test_curves_and_best_follow_the_learning_agent_and_show_each(tmp_path):
    config = searching(config_of("cue_team", ["normalize_reward"], does="box", other_does="discrete"), 1024)
    summary = train(config, {"train.opponents": {"short": "random"}}, out=tmp_path).summary
    assert summary["eval"]["mean_return"] == summary["eval"]["agent_mean_returns"]["long"] == 8
    assert summary["eval"]["agent_mean_returns"]["short"] <= 2
    assert summary["best_eval"]["mean_return"] == 8
    last = points(tmp_path, "train")[-1]
    assert (last["mean_length"], last["agent_mean_returns"]) == (8, {"long": last["mean_return"]})


def test_a_training_folder_is_an_opponent_unless_it_would_lose_its_statistics(tmp_path):
    earlier = train(searching(config_of("counter_team"), 64, episodes=0), out=tmp_path / "earlier").folder
    against = {"train.opponents": {"short": str(earlier)}}
    summary = train(searching(config_of("counter_team"), 64), against, out=tmp_path / "run").summary
    assert summary["eval"]["mean_return"] == 1 + 2 + 3 + 4
    with pytest.raises(ConfigError, match="cannot keep statistics of its own"):
        train(
            searching(config_of("counter_team", ["normalize_observation"])), against, out=tmp_path / "other"
        )


def test_a_baseline_is_scored_in_the_learners_place():
    config = load_config(searching(config_of("counter_team")), {"train.opponents": {"short": "self"}})
    assert evaluate(evaluation_config(config, "constant"))["mean_return"] == 1 + 2 + 3 + 4


def test_agents_that_share_a_policy_are_each_shown(tmp_path):
    train(searching(config_of("counter_team")), out=tmp_path)
    for kind in ("train", "eval"):
        assert points(tmp_path, kind)[-1]["agent_mean_returns"] == {"short": 3, "long": 10}


def test_self_is_the_last_checkpoint_at_the_start_of_each_episode(tmp_path, monkeypatch):
    loaded, load = [], policy._Network.__init__

    def note(self, checkpoint, imports):
        loaded.append(checkpoint.steps)
        load(self, checkpoint, imports)

    monkeypatch.setattr(policy._Network, "__init__", note)
    changes = {"train.opponents": {"short": "self"}, "train.checkpoint_every": 128}
    train(searching(config_of("cue_team"), 384, episodes=0), changes, out=tmp_path)
    assert loaded == [0, 128, 256]  # Once for all eight envs.
    train(tmp_path, ["train.steps=448"], resume=True)
    assert loaded[3:] == [384]


def test_a_pool_draws_from_the_checkpoints_that_are_kept(tmp_path, monkeypatch):
    played, build = [], policy._Network.policy

    def note(self, *arguments, **keywords):
        played.append(self.checkpoint.steps)
        return build(self, *arguments, **keywords)

    monkeypatch.setattr(policy._Network, "policy", note)
    changes = ["train.opponents.short=pool", "train.checkpoint_every=64", "train.keep_checkpoints=3"]
    train(searching(config_of("cue_team"), 512, episodes=0), changes, out=tmp_path)
    assert [each.steps for each in list_checkpoints(tmp_path)] == [384, 448, 512]
    assert set(played[-16:]) == {320, 384, 448}


@pytest.mark.train
def test_ppo_learns_against_itself_in_workers(tmp_path):
    changes = ["train.opponents.short=self", "train.eval.opponents.short=self"]
    changes += ["vector.executor=process", "vector.workers=1", "train.checkpoint_every=256"]
    summary = train(experiment(config_of("cue_team"), episodes=0), changes, out=tmp_path).summary
    config = evaluation_config(load_config(tmp_path, ["vector.executor=serial"]), str(tmp_path))
    assert (summary["steps"], evaluate(config)["agent_mean_returns"]) == (512, {"short": 2, "long": 8})
