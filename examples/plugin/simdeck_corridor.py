"""An env and a wrapper of your own. pyproject.toml gives them their names."""

import gymnasium
import numpy as np
from gymnasium import spaces


class Corridor(gymnasium.Env):
    """Walk left or right to the goal, which is at one of the two ends."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 4}

    def __init__(self, length=9, max_steps=30, render_mode=None):
        self.length, self.max_steps, self.render_mode = length, max_steps, render_mode
        self.observation_space = spaces.Dict(place=spaces.Discrete(length), goal=spaces.Discrete(length))
        self.action_space = spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place, self.steps = self.length // 2, 0
        self.goal = self.np_random.choice([0, self.length - 1])
        return self.observe(), {}

    def step(self, action):
        if not self.action_space.contains(action):
            raise ValueError(f"the action should be 0 or 1, not {action!r}")
        self.place = min(max(self.place + (1 if action else -1), 0), self.length - 1)
        self.steps += 1
        arrived = bool(self.place == self.goal)
        return self.observe(), float(arrived), arrived, not arrived and self.steps >= self.max_steps, {}

    def render(self):
        cells = np.zeros((1, self.length, 3), np.uint8)
        cells[0, self.goal], cells[0, self.place] = (0, 200, 0), (255, 255, 255)
        return cells.repeat(32, axis=0).repeat(32, axis=1)

    def observe(self):
        return {"place": np.int64(self.place), "goal": np.int64(self.goal)}


class StepCost(gymnasium.RewardWrapper):
    """Charge for each step."""

    def __init__(self, env, cost=0.01):
        super().__init__(env)
        self.cost = cost

    def reward(self, reward):
        return reward - self.cost
