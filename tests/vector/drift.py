"""An env with a batch, as a plugin would write it. Importing this registers it as `drift`."""

import os
import signal
from pathlib import Path

import gymnasium
import numpy as np
from gymnasium import spaces

from simdeck import ENV_REGISTRY, SimulatorError
from simdeck.registry import Engine, EnvRecord


class Drift(gymnasium.Env):
    """A point that the action pushes. `state` is its position, its steps and its episode's length."""

    def __init__(self, engine="batched", gain=1.0, width=2, fault=None, fault_file=None):
        self.observation_space = spaces.Dict(
            place=spaces.Box(-np.inf, np.inf, (width,), np.float32), steps=spaces.Discrete(99)
        )
        self.action_space = spaces.Box(-1, 1, (1,), np.float32)
        self.push, self.fault, self.fault_file = gain, fault, fault_file
        self.state = np.zeros(3)
        self.single_steps = 0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state[:] = self.np_random.random(), 0, self.np_random.integers(2, 7)
        return self._observe(), {"choice": {"length": int(self.state[2])}, "place": float(self.state[0])}

    def step(self, action):
        action = np.asarray(action, np.float32)
        if action not in self.action_space:
            raise ValueError("the action is outside the space")
        self.single_steps += 1
        self.state[:2] += float(action[0]) * self.push, 1
        place, steps, length = self.state.tolist()
        info = {"place": place, "far": place > 1, "pair": self.state[:2].copy()}
        return (
            self._observe(),
            place,
            steps == length and length % 2 == 0,
            steps == length and length % 2 == 1,
            info,
        )

    def _observe(self):
        place = np.full(self.observation_space["place"].shape, self.state[0], np.float32)
        return {"place": place, "steps": np.int64(self.state[1])}


class DriftBatch:
    def __init__(self, envs):
        self._first = envs[0]
        self._states = np.array([env.state for env in envs])
        for env, row in zip(envs, self._states, strict=True):
            env.state = row

    def step(self, actions, active, results):
        if not (np.abs(actions[active]) <= 1).all():
            raise ValueError("the action is outside the space")
        self._states[active, 0] += actions[active, 0].astype(float) * self._first.push
        self._states[active, 1] += 1
        place, steps, length = self._states.T
        results.observations["place"][active] = place[active, None]
        results.observations["steps"][active] = steps[active]
        results.rewards[active] = place[active]
        results.terminated[active] = ((steps == length) & (length % 2 == 0))[active]
        results.truncated[active] = ((steps == length) & (length % 2 == 1))[active]
        self._go_wrong(results)
        return {"place": place, "far": place > 1, "pair": self._states[:, :2]}

    def _go_wrong(self, results):
        fault, file = self._first.fault, self._first.fault_file
        if not fault or not Path(file).exists():
            return
        Path(file).unlink()
        if fault == "nan":
            results.observations["place"][-1, 1] = np.nan
        elif fault == "kill":
            os.kill(os.getpid(), signal.SIGKILL)
        else:
            raise SimulatorError("the server went away")


ENGINES = Engine(name="batched", batch=f"{__name__}:DriftBatch"), Engine(name="single")
ENV_REGISTRY.register("drift", EnvRecord(target=Drift, engines=ENGINES), force_overwrite=True)


def drift(*wrappers, **options):
    return {"imports": [__name__], "env": {"type": "drift", **options}, "wrappers": list(wrappers)}
