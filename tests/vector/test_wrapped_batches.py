"""Wrappers around an engine's batch give what they give around single envs."""

import logging
import random
import signal
import time

import gymnasium
import numpy as np
import pytest
from gymnasium.error import ResetNeeded

from simdeck import ConfigError, make, make_vec
from simdeck.config import load_config
from simdeck.experiments.run import run
from simdeck.integrations.rows import Rows
from simdeck.wrappers import BatchWrapper, Wrapper
from tests.vector.drift import drift
from tests.vector.support import assert_same, vec

ENGINES = {
    "drift": drift(),
    "metadrive": {"extends": "metadrive_fast", "env": {"max_steps": 11, "num_scenarios": 3}},
    "metadrive_multi": {
        "extends": "metadrive_roundabout",
        "env": {"engine": "native", "num_agents": 3, "max_steps": 9},
    },
    "md_tactical": {"extends": "md_tactical", "env": {"max_steps": 5, "environment_num": 3}},
    "nes": {"env": {"type": "nes", "game": "catch", "engine": "native"}},
}
ANY = [
    "clip_reward",
    {"scale_reward": {"factor": 0.3}},
    "normalize_reward",
    {"frame_skip": {"skip": 2}},
    {"time_limit": {"max_steps": 7}},
    {"noop_reset": {"max_noops": 2}},
    "sticky_actions",
    "numeric_info",
    {"frame_stack": {"size": 2}},
]
VECTORS = [
    "normalize_observation",
    "flatten",
    "scale",
    "clip_action",
    {"rescale_action": {"low": 0, "high": 1}},
]
PICTURES = [
    "grayscale",
    {"resize": {"width": 20, "height": 16}},
    {"crop": {"top": 2}},
    "channels_first",
    "episodic_life",
    {"frame_skip": {"skip": 40, "max_pool": True}},
]
SINGLY = f"{__name__}:Singly"
NORMALISERS = ["flatten", "normalize_observation", "normalize_reward"]


class Singly(Wrapper):
    """Changes nothing, and is not written on rows."""


class StepCount(BatchWrapper):
    """A user's own: the reward is the number of the step."""

    def prepare(self):
        self.steps = np.zeros(self.row_count)

    def after_reset(self, first):
        self.steps[first.rows] = 0

    def after_step(self, step):
        self.steps[step.rows] += 1
        step.rewards = self.steps[step.rows]


class Doubled(gymnasium.vector.VectorRewardWrapper):
    def rewards(self, rewards):
        return 2 * rewards


def random_stack(name, seed):
    """Five wrappers that fit each other, in a random order."""
    candidates = [*ANY, *(PICTURES if name == "nes" else VECTORS)]
    random.Random(seed).shuffle(candidates)
    stack = []
    for wrapper in candidates:
        try:
            make(ENGINES[name] | {"wrappers": [*stack, wrapper]}).close()
        except ConfigError:
            continue
        stack.append(wrapper)
        if len(stack) == 5:
            break
    return stack


def assert_alike(found, expected, where):
    """A batch's infos may be in narrower types than a single env's numbers."""
    if isinstance(expected, dict):
        assert found.keys() == expected.keys(), where
        for key in expected:
            assert_alike(found[key], expected[key], f"{where}[{key!r}]")
    elif isinstance(expected, tuple) or (isinstance(expected, np.ndarray) and expected.dtype == object):
        for index, pair in enumerate(zip(found, expected, strict=True)):
            assert_alike(*pair, f"{where}[{index}]")
    else:
        np.testing.assert_array_equal(found, expected, err_msg=where)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("name", ENGINES)
def test_a_batch_equals_single_steps_under_a_random_stack(name, seed):
    stack, mode = random_stack(name, seed), ("next_step", "same_step")[seed % 2]
    with (
        vec(ENGINES[name] | {"wrappers": stack}, 3, "serial", autoreset=mode) as batch,
        vec(ENGINES[name] | {"wrappers": [*stack, SINGLY]}, 3, "serial", autoreset=mode) as singles,
    ):
        assert (batch.batched, singles.batched) == (True, False)
        batch.action_space.seed(seed)
        assert_alike(batch.reset(seed=seed), singles.reset(seed=seed), f"{stack} at the reset")
        for step in range(25):
            actions = batch.action_space.sample()
            assert_alike(batch.step(actions), singles.step(actions), f"{stack} at step {step}")


def test_a_users_wrapper_on_rows_keeps_the_batch_and_serves_one_env_too():
    config = drift(f"{__name__}:StepCount")
    with vec(config, 3, "serial") as envs, make(config) as env:
        envs.reset(seed=0)
        env.reset(seed=0)
        assert [envs.step(np.zeros((3, 1)))[1].tolist() for _ in range(2)] == [[1, 1, 1], [2, 2, 2]]
        assert [env.step([0.0])[1] for _ in range(2)] == [1, 2]
        assert envs.get_attr("single_steps") == (0, 0, 0)


def test_what_forces_single_steps_is_logged_once(caplog):
    with caplog.at_level(logging.WARNING), vec(drift("clip_reward", SINGLY), 4, "serial") as envs:
        envs.reset(seed=0)
        envs.configure({"env.gain": 2})
        envs.reset()
    (message,) = caplog.messages
    assert "Singly" in message
    assert "clip_reward" not in message


def normalised(executor, engine="batched", **options):
    with vec(drift(*NORMALISERS, engine=engine), 6, executor, autoreset="same_step", **options) as envs:
        envs.action_space.seed(0)
        return [envs.reset(seed=0)[0], *(envs.step(envs.action_space.sample())[:2] for _ in range(20))]


class Unfit(BatchWrapper):
    tries = 0

    def prepare(self):
        Unfit.tries += 1
        raise ConfigError("it does not fit")


def test_a_batch_that_cannot_be_built_is_tried_once():
    with pytest.raises(ConfigError, match="it does not fit"):
        make_vec(drift(f"{__name__}:Unfit"), ["vector.num_envs=8", "vector.executor=serial"])
    assert Unfit.tries == 1


def test_the_normalisers_do_not_depend_on_workers_or_batches():
    expected = normalised("serial")
    assert_same(normalised("serial", "single"), expected)
    for workers in (2, 3):
        assert_same(normalised("process", workers=workers), expected)


def test_all_envs_share_one_normaliser():
    """With statistics of its own, each env would read about 0 at either level."""
    config = drift({"select_keys": {"keys": ["place"], "unwrap": True}}, "normalize_observation")
    with vec(config, 2, "serial", overrides=[["env.gain=-50"], ["env.gain=50"]]) as envs:
        envs.reset(seed=0)
        seen = np.array([envs.step(np.ones((2, 1)))[0][:, 0] for _ in range(200)])
    assert seen[100:].mean(axis=0) == pytest.approx([-0.8, 0.8], abs=0.15)


def test_vector_wrappers_are_applied_in_their_order():
    named = [{"gymnasium.wrappers.vector.ClipReward": {"max_reward": 0.1}}, f"{__name__}:Doubled"]
    with vec(drift(), 2, "serial", wrappers=named) as envs:
        envs.reset(seed=0)
        assert envs.step(np.ones((2, 1)))[1].tolist() == [0.2, 0.2]
        assert envs.batched
        with pytest.raises(AttributeError, match="would bypass"):
            envs.send(np.ones((2, 1)))


def test_gymnasiums_normaliser_named_in_a_config_is_gymnasiums():
    named = ["gymnasium.wrappers.vector.NormalizeObservation"]
    with (
        vec(drift("flatten"), 3, "serial", wrappers=named) as envs,
        vec(drift("flatten"), 3, "serial") as bare,
    ):
        peer = gymnasium.wrappers.vector.NormalizeObservation(bare)
        assert_same(envs.reset(seed=0), peer.reset(seed=0))
        assert_same(envs.step(np.ones((3, 1))), peer.step(np.ones((3, 1))))
        assert_same(envs.obs_rms.mean, peer.obs_rms.mean)


def test_a_run_takes_vector_wrappers_as_their_like_for_one_env(tmp_path):
    def digest(config, folder):
        return run(config, ["run.episodes=3"], out=tmp_path / folder).summary["digest"]

    named = drift() | {
        "vector": {"wrappers": [{"gymnasium.wrappers.vector.ClipReward": {"max_reward": 0.1}}]}
    }
    assert digest(named, "named") == digest(drift({"clip_reward": {"low": -99, "high": 0.1}}), "ours")
    with pytest.raises(ConfigError, match="Doubled serves only make_vec"):
        digest(drift() | {"vector": {"wrappers": [f"{__name__}:Doubled"]}}, "own")


def test_a_wrapper_of_one_env_is_no_vector_wrapper():
    with pytest.raises(ConfigError, match="goes under wrappers"):
        vec(drift(), 1, "serial", wrappers=["gymnasium.wrappers.ClipReward"])


@pytest.mark.parametrize(
    ("executor", "wrappers"), [("serial", []), ("process", ["clip_reward"]), ("serial", [SINGLY])]
)
def test_the_state_has_a_row_for_each_env(executor, wrappers):
    config = ENGINES["metadrive_multi"] | {"wrappers": wrappers}
    with vec(config, 3, executor) as envs, make(config) as env:
        envs.reset(seed=4)
        env.reset(seed=5)
        envs.step(np.ones((9, 2)))
        env.step(dict.fromkeys(env.agents, np.ones(2, np.float32)))
        assert_same(envs.state()[1], env.state())


def test_an_env_without_a_state_says_so():
    with make_vec({"env": {"type": "gymnasium", "id": "CartPole-v1"}}) as envs:
        envs.reset(seed=0)
        with pytest.raises(NotImplementedError, match="has no global state"):
            envs.state()


def test_learners_get_an_episodes_last_state():
    config = load_config(ENGINES["metadrive_multi"] | {"vector": {"num_envs": 2, "executor": "serial"}})
    rows = Rows(config)
    with rows.envs, make(config) as env:
        rows.reset(0)
        env.reset(seed=1)
        rows.state()
        while env.agents:
            step = rows.step(np.ones((6, 2)))
            env.step(dict.fromkeys(env.agents, np.ones(2, np.float32)))
        assert_same(step.last_states[1], env.state())
        assert not np.array_equal(rows.state()[1], env.state())


@pytest.mark.parametrize("executor", ["serial", "process"])
def test_wherever_ctrl_c_falls_a_reset_mends_the_envs(executor):
    actions, draws, interrupts = np.ones((4, 1)), random.Random(0), 0
    before = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        with vec(drift("flatten", "frame_stack"), 4, executor, autoreset="same_step") as envs:
            envs.reset(seed=0)
            began = time.perf_counter()
            expected = [envs.step(actions) for _ in range(6)]
            step_s = (time.perf_counter() - began) / 6
            while interrupts < 60:
                try:
                    signal.setitimer(signal.ITIMER_REAL, draws.uniform(0.05, 2) * step_s)
                    while True:
                        envs.step(actions)
                except KeyboardInterrupt:
                    interrupts += 1
                try:
                    steps = envs.step(actions)[0][:, -99:].argmax(axis=1)
                    assert steps.max() < 7
                except ResetNeeded:
                    pass
                envs.reset(seed=0)
                assert_same([envs.step(actions) for _ in range(6)], expected)
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)
