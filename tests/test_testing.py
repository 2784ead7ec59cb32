"""The conformance suite catches each kind of broken env."""

import subprocess

import numpy as np
import pytest

from simdeck.testing import ConformanceError, check_env
from tests.toys import Counter, Team, toy


class OutOfSpace(Counter):
    def frame(self):
        return super().frame().astype(np.float32)


class OneBuffer(Counter):
    buffer = np.zeros((6, 8, 3), np.uint8)

    def frame(self):
        self.buffer[:] = self.t
        return self.buffer


class Unseeded(Counter):
    def frame(self):
        return np.random.default_rng().integers(0, 255, (6, 8, 3), np.uint8)


class LaterEpisodesUnseeded(Counter):
    def reset(self, *, seed=None, options=None):
        self.random = np.random.default_rng(seed)
        return super().reset(seed=seed)

    def frame(self):
        return self.random.integers(0, 255, (6, 8, 3), np.uint8)


class Lenient(Counter):
    def step(self, action):
        return super().step(action % 3)


class StepsBeforeRefusing(Counter):
    def step(self, action):
        self.t += not self.action_space.contains(action)
        return super().step(action)


class TimeOutTerminates(Counter):
    def step(self, action):
        observation, reward, terminated, truncated, info = super().step(action)
        return observation, reward, terminated or truncated, False, info


class Blind(Counter):
    def render(self):
        return None


class ClosesOnce(Counter):
    def close(self):
        del self.actions


@pytest.mark.parametrize(
    ("env", "promise"),
    [
        (OutOfSpace, "declared space: .*float32"),
        (OneBuffer, "never overwritten"),
        (Unseeded, "a seed fixes"),
        (LaterEpisodesUnseeded, "a seed fixes this and later"),
        (Lenient, "step accepted 3"),
        (StepsBeforeRefusing, "a refused action changed"),
        (TimeOutTerminates, "time limit is truncated"),
        (Blind, "gives pictures"),
        (ClosesOnce, "called twice"),
    ],
)
def test_a_broken_promise_is_named(env, promise):
    with pytest.raises(ConformanceError, match=promise):
        check_env(env)


def test_a_process_left_behind_is_named():
    started = []

    def leaky():
        started.append(subprocess.Popen(["sleep", "60"]))
        return Counter()

    try:
        with pytest.raises(ConformanceError, match="still running: sleep"):
            check_env(leaky)
    finally:
        for process in started:
            process.kill()
            process.wait()


@pytest.mark.parametrize("env", [Counter, Team, toy(), toy("Team")])
def test_a_sound_env_passes(env):
    check_env(env)


def test_an_env_that_claims_no_determinism_is_not_held_to_it():
    check_env(Unseeded, deterministic=False)
