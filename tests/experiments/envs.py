"""Envs and policies for the tests of runs and suites."""

import os
from pathlib import Path

import gymnasium
import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv

from simdeck.registry import EnvRecord


class Duel(ParallelEnv):
    """One step, in which the higher bid wins the difference from the other."""

    metadata = {"name": "duel"}
    possible_agents = ["left", "right"]

    def observation_space(self, agent):
        return spaces.Discrete(1)

    def action_space(self, agent):
        return spaces.Discrete(5)

    def reset(self, seed=None, options=None):
        self.agents = list(self.possible_agents)
        return dict.fromkeys(self.agents, 0), {}

    def step(self, actions):
        lead = float(actions["left"] - actions["right"])
        rewards, self.agents = {"left": lead, "right": -lead}, []
        infos = {agent: {"won": reward > 0} for agent, reward in rewards.items()}
        return (
            *(dict.fromkeys(rewards, 0), rewards),
            *(dict.fromkeys(rewards, x) for x in (True, False)),
            infos,
        )


class Faulty(gymnasium.Env):
    """Two steps that each give `reward`, with `score` as the measure."""

    observation_space = spaces.Box(0, 1, (2,))
    action_space = spaces.Discrete(2)

    def __init__(self, reward=1.0, score=1.0, shape=2):
        self.reward, self.score, self.shape = reward, score, shape

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        return np.zeros(2, np.float32), {}

    def step(self, action):
        self.steps += 1
        observation = np.zeros(self.shape, np.float32) if self.shape else None
        return observation, self.reward, self.steps == 2, False, {"score": self.score}


class Tightrope(gymnasium.Env):
    """Five steps on a rope in a gusty wind. Whoever gets more than `width` from it has crashed."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 10}
    observation_space = spaces.Box(-10, 10, (1,))
    action_space = spaces.Discrete(3)
    frames_drawn = 0

    def __init__(self, width=1.5, reward=1.0, render_mode=None):
        self.width, self.reward, self.render_mode = width, reward, render_mode

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place, self.steps = 0.0, 0
        return np.float32([0]), {}

    def step(self, action):
        self.place += int(action) - 1 + self.np_random.uniform(-0.1, 0.1)
        self.steps += 1
        crashed = abs(self.place) > self.width
        info = {"crashed": crashed, "across": self.steps == 5 and not crashed, "speed_kmh": 3.0 * self.steps}
        return np.float32([self.place]), self.reward, crashed or self.steps == 5, False, info

    def render(self):
        Tightrope.frames_drawn += 1
        return np.full((64, 300, 3), 40 * self.steps, np.uint8)


def unseeded(observation, info):
    return np.random.default_rng().integers(3)


def by_name(observation, info, agent):
    return len(agent) - 4


class ByName:
    def __init__(self, observation_space, action_space, agent, more=0):
        self.bid = len(agent) - 4 + more

    def reset(self, seed):
        pass

    def act(self, observation, info):
        return self.bid


def with_model(observation, info, agent=lambda: 3):
    return agent()


class Signalling:
    """Always takes the action 0. While the file `fuse` exists, it signals its process in episode `at`."""

    def __init__(self, observation_space, action_space, number, at):
        self.number, self.left = number, at

    def reset(self, seed):
        self.left -= 1

    def act(self, observation, info):
        if self.left < 0 and Path("fuse").exists():
            Path("fuse").unlink()
            os.kill(os.getpid(), self.number)
        return 0


RECORDS = {
    "tightrope": EnvRecord(target=Tightrope, measures={"success": "across", "crash": "crashed"}),
    "duel": EnvRecord(target=Duel, measures={"win": "won"}),
    "faulty": EnvRecord(target=Faulty, measures={"score": "score"}),
}
