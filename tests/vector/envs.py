"""Small envs for the tests, which workers import too."""

import ctypes
import os
import signal
import sys
import time
from pathlib import Path

import gymnasium
import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv

from simdeck.errors import SimulatorError
from simdeck.processes import Child

OBSERVATION_SPACES = {
    "box": lambda: spaces.Box(-1, 1, (3,), np.float32),
    "image": lambda: spaces.Box(0, 255, (128, 128, 3), np.uint8),
    "nested": lambda: spaces.Dict(
        [
            ("view", spaces.Box(0, 255, (96, 96, 3), np.uint8)),
            ("parts", spaces.Tuple([spaces.Discrete(5, start=2), spaces.MultiBinary(3)])),
            ("clock", spaces.Box(0, 1, (), np.float32)),
            ("counts", spaces.MultiDiscrete([3, 4])),
        ]
    ),
    "text": lambda: spaces.Dict({"word": spaces.Text(6, charset="abc"), "place": spaces.Box(0, 1, (2,))}),
}
ACTION_SPACES = {
    "discrete": lambda: spaces.Discrete(3),
    "box": lambda: spaces.Box(-1, 1, (2,), np.float32),
    "nested": lambda: spaces.Dict(
        {"turn": spaces.Box(-1, 1, (2,)), "gear": spaces.Tuple([spaces.Discrete(3)])}
    ),
}


def config_of(name="Walk", **options):
    return {"env": {"type": f"tests.vector.envs:{name}", **options}}


class Faults:
    """Set `fault` to have the next step go wrong."""

    fault = None

    def go_wrong(self, fault):
        if isinstance(fault, tuple):  # It happens once, to whoever deletes the file.
            fault, fuse = fault
            try:
                Path(fuse).unlink()
            except FileNotFoundError:
                return
        if fault == "segfault":
            ctypes.string_at(0)
        elif fault == "kill":
            os.kill(os.getpid(), signal.SIGKILL)
        elif fault == "freeze":
            os.kill(os.getpid(), signal.SIGSTOP)
        elif fault == "hang":
            time.sleep(600)
        elif fault == "server":
            raise SimulatorError("the server is gone")
        elif fault == "bug":
            raise ZeroDivisionError("a bug in the env")

    def pid(self):
        return os.getpid()

    def evaluate(self, source):
        return eval(source, {"os": os, "sys": sys, "np": np, "self": self})


class Walk(Faults, gymnasium.Env):
    """All that it returns depends on its seed and on the actions."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 10}

    def __init__(
        self,
        observations="box",
        actions="discrete",
        length=None,
        *,
        render_mode=None,
        log_dir=None,
        server=False,
        fault=None,
        fault_step=None,
        build_fault=None,
        closed_file=None,
    ):
        self.observation_space = OBSERVATION_SPACES[observations]()
        self.action_space = ACTION_SPACES[actions]()
        self.length, self.render_mode = length, render_mode
        self.log_dir, self.closed_file = log_dir, closed_file
        self.fault, self.fault_step = tuple(fault) if isinstance(fault, list) else fault, fault_step
        self.gate = None
        self.server = Child(["sleep", "600"], name="server") if server else None
        self.go_wrong(build_fault)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps, self.end = 0, self.length or int(self.np_random.integers(2, 7))
        return self._observe(), {"choice": dict(options or {}), "end": self.end}

    def step(self, action):
        if isinstance(self.action_space, spaces.Discrete) and action not in self.action_space:
            raise ValueError(f"{action} is not an action")
        if self.fault_step in (None, self.steps):
            self.go_wrong(self.fault)
        while self.gate and not Path(self.gate).exists():
            time.sleep(0.01)
        self.steps += 1
        push = action if isinstance(action, np.ndarray) else spaces.flatten(self.action_space, action)
        reward = float(push @ np.arange(1, len(push) + 1)) + self.np_random.random()
        info = {"steps": self.steps, "place": self.np_random.random(2), "more": {"speed": np.float32(reward)}}
        if self.np_random.random() < 0.4:
            info |= {"event": "bump", "lucky": True, "odd": np.bool_(self.steps % 2)}
        over = self.steps == self.end
        return self._observe(), reward, over and self.end % 2 == 0, over and self.end % 2 == 1, info

    def render(self):
        return np.full((16, 16, 3), self.steps * 20 % 256, np.uint8)

    def close(self):
        if self.server:
            self.server.stop()
        if self.closed_file:
            Path(self.closed_file).touch()

    def _observe(self):
        self.observation_space.seed(int(self.np_random.integers(1 << 30)))
        return self.observation_space.sample()


class Relay(Faults, ParallelEnv):
    """`early` ends on step 2 and `steady` on 4; `late` joins on 1 and is truncated on 4."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 10}
    possible_agents = ["early", "steady", "late"]

    def __init__(self, unequal=False, render_mode=None):
        self.render_mode = render_mode
        self._observations = spaces.Box(1, 1000, (2,), np.int64)
        self._actions = {
            agent: spaces.Discrete(3 + (unequal and agent == "late")) for agent in self.possible_agents
        }

    def observation_space(self, agent):
        return self._observations

    def action_space(self, agent):
        return self._actions[agent]

    def reset(self, seed=None, options=None):
        self.steps, self.agents = 0, ["early", "steady"]
        return self._observe(), {agent: {"name": agent} for agent in self.agents}

    def step(self, actions):
        assert sorted(actions) == sorted(self.agents)
        self.go_wrong(self.fault)
        self.steps += 1
        self.agents = self.agents + ["late"] * (self.steps == 1)
        observations = self._observe()
        rewards = {agent: float(actions.get(agent, 0)) for agent in self.agents}
        terminated = {agent: self.steps == {"early": 2, "steady": 4}.get(agent) for agent in self.agents}
        truncated = {agent: self.steps == 4 and agent == "late" for agent in self.agents}
        infos = {agent: {"steps": self.steps} for agent in self.agents}
        self.agents = [agent for agent in self.agents if not terminated[agent] and not truncated[agent]]
        return observations, rewards, terminated, truncated, infos

    def render(self):
        return np.full((16, 16, 3), self.steps * 20, np.uint8)

    def state(self):
        return np.array([self.steps])

    def _observe(self):
        return {a: np.array([10 * (self.possible_agents.index(a) + 1), self.steps + 1]) for a in self.agents}
