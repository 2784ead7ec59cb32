"""Small envs whose every output is known by arithmetic."""

import gymnasium
import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv


class Counter(gymnasium.Env):
    """Step t shows t in every pixel and earns t. A life goes every `life_steps` steps."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 20}

    def __init__(self, length=12, life_steps=4, max_steps=1000, render_mode=None):
        self.observation_space = spaces.Box(0, 255, (6, 8, 3), np.uint8)
        self.action_space = spaces.Discrete(3)
        self.length, self.life_steps, self.max_steps = length, life_steps, max_steps
        self.render_mode = render_mode
        self.actions = []

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.t = 0
        self.actions = []
        return self.frame(), self.info()

    def step(self, action):
        if not self.action_space.contains(action):
            raise ValueError(f"bad action {action}")
        self.t += 1
        self.actions.append(int(action))
        return self.frame(), float(self.t), self.t >= self.length, self.t >= self.max_steps, self.info()

    def frame(self):
        return np.full((6, 8, 3), self.t, np.uint8)

    def info(self):
        return {"lives": -(-(self.length - self.t) // self.life_steps)}

    def render(self):
        return np.full((33, 47, 3), (10 * self.t, 0, 200), np.uint8)


class Replay(gymnasium.Env):
    """Shows the given observations in turn, or else samples of its space."""

    def __init__(self, space, observations=None, action_space=None):
        self.observation_space = space
        self.action_space = action_space or spaces.Discrete(2)
        self._observations = observations

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.observation_space.seed(seed)
        self._next = iter(self._observations or ())
        return self._observe(), {}

    def step(self, action):
        self.last_action = action
        return self._observe(), 0.0, False, False, {}

    def _observe(self):
        return next(self._next) if self._observations else self.observation_space.sample()


class Team(ParallelEnv):
    """One independent Gymnasium env for each agent."""

    metadata = {"name": "team", "render_modes": ["rgb_array"], "render_fps": 20}

    def __init__(self, members=None, render_mode=None):
        self.members = members or {"short": Counter(length=3), "long": Counter(length=8)}
        self.possible_agents = list(self.members)
        self.agents = []
        self.render_mode = render_mode

    def observation_space(self, agent):
        return self.members[agent].observation_space

    def action_space(self, agent):
        return self.members[agent].action_space

    def reset(self, seed=None, options=None):
        self.agents = list(self.possible_agents)
        return self._columns({agent: env.reset(seed=seed) for agent, env in self.members.items()}, 2)

    def step(self, actions):
        if not all(self.action_space(agent).contains(actions[agent]) for agent in self.agents):
            raise ValueError(f"bad actions {actions}")
        results = {agent: self.members[agent].step(actions[agent]) for agent in self.agents}
        self.agents = [agent for agent, result in results.items() if not (result[2] or result[3])]
        return self._columns(results, 5)

    def render(self):
        return self.members[self.possible_agents[-1]].render()

    def _columns(self, results, count):
        return tuple({agent: result[index] for agent, result in results.items()} for index in range(count))


def toy(name="Counter", wrappers=(), **options):
    """The config of one of these envs."""
    return {"env": {"type": f"tests.toys:{name}", **options}, "wrappers": list(wrappers)}
