"""Runs play a batch at a time, and mean by an episode what training does."""

import json
import time
from copy import deepcopy

import numpy as np
import pytest
from gymnasium import spaces

import simdeck
from simdeck.core.seeds import derived_seeds
from simdeck.experiments.run import run
from simdeck.policies import BatchPolicy, RandomPolicy
from tests.experiments.test_datasets import load
from tests.vector.drift import drift

SEATS = {"extends": "metadrive_intersection", "env": {"engine": "native", "num_agents": 6, "max_steps": 150}}
FLAT_OUT = {"run.policy": "constant", "run.policy_options.action": [0, 1]}
calls = []


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    calls.clear()


@simdeck.batched
def to_the_middle(observations, infos):
    calls.append(len(infos["place"]))
    return -observations["place"][:, :1] / 2


def one_to_the_middle(observation, info):
    calls.append(1)
    return -observation["place"][:1] / 2


class Ageing(BatchPolicy):
    """Notes how old each row's memory is when the row begins a trip."""

    def prepare(self, row_count):
        self.ages = np.zeros(row_count, int)
        self.waited = np.zeros(row_count, bool)

    def forget(self, rows):
        self.ages[rows] = 0

    def act_rows(self, rows, observations, infos):
        waiting, ended = infos["seat_waiting"], infos["trip_ended"]
        calls.extend(self.ages[rows[(self.waited[rows] | ended) & ~waiting]])
        self.waited[rows] = waiting
        self.ages[rows] += 1
        return np.tile(np.float32([0, 1]), (len(rows), 1))


class Counting:
    def __init__(self, observation_space, action_space):
        pass

    def reset(self, seed):
        calls.append(seed)

    def act(self, observation, info):
        return 0


def slow(observation, info):
    time.sleep(0.02)
    return 0


def lines(folder):
    return [json.loads(line) for line in (folder / "episodes.jsonl").read_text().splitlines()]


def test_a_batched_policy_is_called_once_for_all_rows_and_plays_as_a_plain_one():
    batched = run(drift(), {"run.episodes": 100, "run.policy": f"{__name__}:to_the_middle"})
    assert (calls[0], sum(calls)) == (64, batched.summary["steps"])
    plain = run(drift(), {"run.episodes": 100, "run.policy": f"{__name__}:one_to_the_middle"})
    assert lines(batched.folder) == lines(plain.folder)


def test_a_number_of_envs_that_is_set_is_kept():
    run(drift(), {"run.policy": f"{__name__}:to_the_middle", "vector.num_envs": 1})
    assert set(calls) == {1}


@pytest.mark.parametrize(
    "config",
    [drift("sticky_actions", "flatten", "normalize_observation"), SEATS | {"wrappers": ["frame_skip"]}],
    ids=["drift", "seats"],
)
def test_an_episode_does_not_depend_on_the_batch_that_it_is_in(config):
    ways = [{}, {"vector.num_envs": 1}, {"vector.num_envs": 3, "vector.workers": 2}]
    first, *others = (lines(run(config, {"run.episodes": 7} | way).folder) for way in ways)
    assert others == [first, first]


def test_variants_with_different_spaces_each_play_their_episodes():
    vector = {"num_envs": 2, "executor": "serial", "overrides": [["env.width=2"], ["env.width=3"]]}
    mixed = lines(run(drift() | {"vector": vector}, ["run.episodes=4"]).folder)
    assert mixed[0::2] == lines(run(drift(width=2), ["run.episodes=4"]).folder)[0::2]
    assert mixed[1::2] == lines(run(drift(width=3), ["run.episodes=4"]).folder)[1::2]


@pytest.mark.parametrize(
    "space",
    [
        spaces.Discrete(5, start=-2),
        spaces.MultiDiscrete([[2, 3], [4, 5]]),
        spaces.Box(np.float32([-1, 0]), np.float32([1, 5])),
        spaces.Box(0, np.inf, (2,)),
        spaces.MultiBinary(3),
    ],
    ids=str,
)
def test_random_draws_what_the_space_itself_would(space):
    policy, peer = RandomPolicy(None, space), deepcopy(space)
    policy.reset(7)
    peer.seed(7)
    np.testing.assert_array_equal(
        *zip(*[(policy.act(None, {}), peer.sample()) for _ in range(600)], strict=True)
    )


def test_a_policy_forgets_at_each_trip():
    run(SEATS, {"run.episodes": 2, "run.policy": f"{__name__}:Ageing"})
    assert len(calls) > 4
    assert set(calls) == {0}


def test_a_policy_is_reset_at_each_life():
    config = {"extends": "nes_demo", "wrappers": ["inherit", "episodic_life"]}
    run(config, {"run.episodes": 1, "run.policy": f"{__name__}:Counting"})
    assert len(set(calls)) == 3
    assert calls[0] == derived_seeds(0, [0], 2)[1]


@pytest.mark.parametrize(
    ("preset", "wrappers"),
    [
        ("metadrive_fast", ["normalize_observation", "numeric_info"]),
        ("metadrive_fast", [{"scale": {"low": -1, "high": 1}}]),
        ("drive_metadrive", ["frame_stack"]),
    ],
)
def test_a_backends_driver_sees_the_observation_from_under_the_wrappers(preset, wrappers):
    usual = {"run.policy": "scripted", "run.episodes": 2, "env.max_steps": 60}
    plain, wrapped = (run(preset, usual | {"wrappers": each}).summary for each in ([], wrappers))
    assert wrapped["returns"] == plain["returns"]
    assert wrapped["digest"] != plain["digest"]


def test_the_time_of_a_step_leaves_out_the_policys():
    results = []
    config = {
        "env": {"type": "gymnasium", "id": "CartPole-v1"},
        "wrappers": [{"time_limit": {"max_steps": 3}}],
    }
    overrides = {"vector.num_envs": 4, "vector.executor": "serial", "run.episodes": 4}
    run(config, overrides | {"run.policy": f"{__name__}:slow"}, on_episode=results.append)
    assert min(min(each.timing.steps_s) for each in results) < 0.02


@pytest.mark.train
def test_each_trip_is_an_episode_of_a_dataset_and_waits_are_left_out():
    finished = run(SEATS, FLAT_OUT | {"run.episodes": 3, "run.dataset": True})
    episodes = list(load(finished.folder, "agent_0-v0"))
    ended = [each for each in episodes if each.infos["trip_ended"][-1]]
    assert (
        len(ended) == sum(line["agent_measures"]["agent_0"]["trips"] for line in lines(finished.folder)) > 3
    )
    for each in episodes:
        assert not each.infos["seat_waiting"][:-1].any()
        assert not each.infos["trip_ended"][1:-1].any()
        assert (each.terminations | each.truncations).tolist() == [False] * (len(each) - 1) + [True]
        assert each.terminations[-1] == (each.infos["trip_ended"][-1] and not each.infos["timed_out"][-1])


@pytest.mark.train
def test_a_batchs_dataset_equals_that_of_single_envs():
    overrides = {"run.episodes": 9, "run.dataset": True}
    batch, singles = (load(run(drift(engine=each), overrides).folder) for each in ("batched", "single"))
    assert (batch.total_episodes, batch.total_steps) == (9, singles.total_steps)
    assert list(batch.storage.get_episode_metadata(range(9))) == list(
        singles.storage.get_episode_metadata(range(9))
    )
    for ours, theirs in zip(batch, singles, strict=True):
        np.testing.assert_equal(vars(ours), vars(theirs))
