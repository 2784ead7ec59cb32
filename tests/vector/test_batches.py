"""Envs that are stepped in one call give what Gymnasium gets by stepping them one by one."""

from functools import partial

import numpy as np
import pytest
from gymnasium.vector import AutoresetMode, SyncVectorEnv

from simdeck import BadResultError
from tests.vector.drift import Drift, drift
from tests.vector.support import assert_same, vec


def follow_gymnasium(envs, mode, gains, width=2, steps=30):
    makers = [partial(Drift, gain=gains[env % len(gains)], width=width) for env in range(envs.num_envs)]
    peer = SyncVectorEnv(makers, autoreset_mode=AutoresetMode[mode.upper()])
    random = np.random.default_rng(0)
    assert_same(envs.reset(seed=3), peer.reset(seed=3))
    for _ in range(steps):
        actions = random.uniform(-1, 1, (envs.num_envs, 1))
        result = envs.step(actions)
        assert_same(result, peer.step(actions))
        if mode == "disabled" and (over := result[2] | result[3]).any():
            assert_same(*(each.reset(options={"reset_mask": over}) for each in (envs, peer)))


@pytest.mark.parametrize("mode", ["next_step", "same_step", "disabled"])
@pytest.mark.parametrize(
    ("executor", "gains", "width"), [("serial", [1], 2), ("serial", [1, 2], 8000), ("process", [1, 2], 8000)]
)
def test_a_batch_equals_single_steps(executor, gains, width, mode):
    overrides = [[f"env.gain={gain}"] for gain in gains]
    workers = {"workers": 2} if executor == "process" else {}
    with vec(drift(width=width), 7, executor, autoreset=mode, overrides=overrides, **workers) as envs:
        follow_gymnasium(envs, mode, gains, width)
        assert envs.batched
        assert envs.get_attr("single_steps") == (0,) * 7


@pytest.mark.ray
def test_a_batch_on_ray_equals_single_steps():
    with vec(drift(), 4, "ray", workers=1, autoreset="same_step", ray={"address": "local"}) as envs:
        follow_gymnasium(envs, "same_step", [1])
        assert envs.get_attr("single_steps") == (0,) * 4


def test_a_foreign_wrapper_or_another_engine_has_envs_stepped_singly():
    for config, batched in (
        (drift() | {"seed": 1}, True),
        (drift("clip_reward"), True),
        (drift("clip_reward", "gymnasium.wrappers:RecordEpisodeStatistics"), False),
        (drift(engine="single"), False),
    ):
        with vec(config, 2, "serial") as envs:
            envs.reset()
            envs.step(np.zeros((2, 1)))
            assert envs.batched == batched
            assert envs.get_attr("single_steps") == (int(not batched),) * 2


def test_single_steps_can_come_between_batched_ones():
    with vec(drift(), 3, "serial") as envs, vec(drift(engine="single"), 3, "serial") as peer:
        actions = np.full((3, 1), 0.25, np.float32)
        for each in envs, peer:
            each.reset(seed=0)
        for _ in range(6):
            assert_same(envs.step(actions), peer.step(actions))
            for each in envs, peer:
                each.send(actions[:1], [1])
            assert_same(envs.receive(), peer.receive())


def test_a_refused_action_steps_nothing():
    with vec(drift(), 2, "serial") as envs:
        envs.reset(seed=0)
        with pytest.raises(ValueError, match="outside the space"):
            envs.step(np.array([[0.0], [2.0]]))
        assert envs.step(np.zeros((2, 1)))[0]["steps"].tolist() == [1, 1]


def test_a_nan_in_a_batch_names_its_env_and_step(tmp_path):
    with vec(drift(fault="nan", fault_file=str(tmp_path / "now")), 3, "serial") as envs:
        envs.reset(seed=0)
        envs.step(np.zeros((3, 1)))
        (tmp_path / "now").touch()
        with pytest.raises(
            BadResultError, match=r"env 2 \(drift\), at step 2 .*\['place'\] has nan at \[1\]"
        ):
            envs.step(np.zeros((3, 1)))


@pytest.mark.parametrize("mode", ["next_step", "same_step"])
@pytest.mark.parametrize(("executor", "fault"), [("serial", "server"), ("process", "kill")])
def test_a_lost_batch_is_truncated_and_then_batched_again(tmp_path, executor, fault, mode):
    workers = {"workers": 1} if executor == "process" else {}
    config, still = drift(fault=fault, fault_file=str(tmp_path / "now")), np.zeros((3, 1))
    with vec(config, 3, executor, autoreset=mode, **workers) as envs:
        envs.reset(seed=0)
        before = envs.step(still)[0]
        (tmp_path / "now").touch()
        observations, rewards, terminated, truncated, infos = envs.step(still)
        assert (truncated.all(), terminated.any(), rewards.any(), infos["restarted"].all()) == (
            True,
            False,
            False,
            True,
        )
        if mode == "next_step":
            assert_same(observations, before)
            envs.step(still)
        assert envs.step(still)[0]["steps"].tolist() == [1, 1, 1]
        assert envs.get_attr("single_steps") == (0, 0, 0)
