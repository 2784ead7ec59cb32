"""Small envs whose best policy and returns are known by arithmetic."""

import os
import signal
from pathlib import Path

import gymnasium
import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv

from simdeck import SimulatorError
from tests.toys import Counter, Team

OBSERVATIONS = {
    "vector": spaces.Box(-1000, 1000, (2,), np.float32),
    "number": spaces.Box(0, 1, (1,), np.float32),
    "image": spaces.Box(0, 255, (36, 40, 1), np.uint8),
    "float_image": spaces.Box(0, 1, (36, 40, 5), np.float32),
}
OBSERVATIONS["both"] = spaces.Dict(OBSERVATIONS | {"which": spaces.Discrete(2)})
ACTIONS = {
    "discrete": spaces.Discrete(2),
    "box": spaces.Box(-1, 1, (2,), np.float32),
    "lever": spaces.Box(-1, 1, (1,), np.float32),
    "wide": spaces.Box(-2, 6, (1,), np.float32),
    "multi": spaces.MultiDiscrete([2, 3]),
    "binary": spaces.MultiBinary(2),
    "dict": spaces.Dict(side=spaces.Discrete(2)),
    "from_one": spaces.Discrete(2, start=1),
    "unbounded": spaces.Box(-np.inf, np.inf, (2,), np.float32),
}


class Cue(gymnasium.Env):
    """Each step shows 0 or 1, and pays `prize` for answering the same: `length * prize` at best.

    The first env to reach its step `kill_at` removes the file `fuse` and kills its own process.
    At its step `spoil_at`, an env's `reward` or `observation`, as `spoils` says, is NaN.
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": 10}

    def __init__(
        self,
        sees="vector",
        does="discrete",
        length=8,
        prize=1,
        offset=0,
        fuse=None,
        kill_at=0,
        spoils=None,
        spoil_at=0,
        render_mode=None,
    ):
        self.observation_space, self.action_space = OBSERVATIONS[sees], ACTIONS[does]
        self.length, self.prize, self.offset = length, prize, offset
        self.fuse, self.kill_at, self.render_mode = fuse, kill_at, render_mode
        self.spoils, self.spoil_at, self.lived = spoils, spoil_at, 0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.t = 0
        return self._show(), {}

    def step(self, action):
        assert self.action_space.contains(action), action
        self.t, self.lived = self.t + 1, self.lived + 1
        if self.lived == self.kill_at and Path(self.fuse).exists():
            Path(self.fuse).unlink(missing_ok=True)
            os.kill(os.getpid(), signal.SIGKILL)
        reward = float(self.prize * ((np.ravel(action)[0] > 0) == self.cue))
        result = {"observation": self._show(), "reward": reward}
        if self.lived == self.spoil_at:
            result[self.spoils] *= np.nan
        return result["observation"], result["reward"], self.t == self.length, False, {}

    def render(self):
        return np.full((32, 32, 3), 255 * self.cue, np.uint8)

    def _show(self):
        self.cue = int(self.np_random.integers(2))
        return self._shown(self.observation_space)

    def _shown(self, space):
        if isinstance(space, spaces.Dict):
            return {name: self._shown(part) for name, part in space.items()}
        value = self.cue * (255 if space.dtype == np.uint8 else 1) + self.offset
        return np.full(space.shape, value, space.dtype)[()]


class Doors(gymnasium.Env):
    """Of four doors two are open, and the higher of those pays 1. Trying a shut one is an error.

    The observation says nothing. The mask is in the `observation`, the `info`, a `method`, or `nowhere`.
    """

    action_space = spaces.Discrete(4)

    def __init__(self, mask_in="info", length=4):
        self.mask_in, self.length = mask_in, length
        self.observation_space = OBSERVATIONS["vector"]
        if mask_in == "observation":
            mask = spaces.Box(0, 1, (4,), np.int8)
            self.observation_space = spaces.Dict(observation=self.observation_space, action_mask=mask)
        if mask_in == "method":
            self.action_masks = lambda: self.open.astype(bool)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.t = 0
        return self._show()

    def step(self, action):
        assert self.open[action], "a shut door was tried"
        reward, self.t = float(action == np.flatnonzero(self.open)[-1]), self.t + 1
        observation, info = self._show()
        return observation, reward, self.t == self.length, False, info

    def _show(self):
        self.open, blank = self.np_random.permutation(np.int8([0, 0, 1, 1])), np.zeros(2, np.float32)
        if self.mask_in == "observation":
            return {"observation": blank, "action_mask": self.open}, {}
        return blank, {"action_mask": self.open} if self.mask_in == "info" else {}


def doors_team(mask_in="info"):
    return Team({"short": Doors(mask_in, length=2), "long": Doors(mask_in, length=6)})


class Toll(gymnasium.Env):
    """Pays 1 a step for ever, so the value is 1 / (1 - discount). With a `mask`, only action 0 is allowed.

    Every `length` steps it ends as `ending` says: `truncated`, `terminated` or `lost`, as a crashed server.
    """

    observation_space = OBSERVATIONS["vector"]

    def __init__(self, ending="truncated", does="discrete", length=2, mask=False):
        self.ending, self.action_space, self.length = ending, ACTIONS[does], length
        self.info = {"action_mask": np.int8([1, 0])} if mask else {}

    def reset(self, *, seed=None, options=None):
        self.t = 0
        return np.ones(2, np.float32), self.info

    def step(self, action):
        self.t += 1
        ending = self.ending if self.t == self.length else None
        if ending == "lost":
            raise SimulatorError("the server crashed")
        return np.ones(2, np.float32), 1.0, ending == "terminated", ending == "truncated", self.info


class Recall(gymnasium.Env):
    """Shows -1 or 1 at the reset alone, and pays 1 for answering it at the second step."""

    observation_space = spaces.Box(-1, 1, (1,), np.float32)
    action_space = spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cue, self.t = int(self.np_random.integers(2)), 0
        return np.float32([2 * self.cue - 1]), {}

    def step(self, action):
        self.t += 1
        return np.zeros(1, np.float32), float(self.t == 2 and action == self.cue), self.t == 2, False, {}


class Gamble(gymnasium.Env):
    """For ten steps, action 1 pays 2 and costs 1, and action 0 pays 1 and is free."""

    observation_space = spaces.Box(0, 1, (1,), np.float32)
    action_space = spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        self.t = 0
        return np.zeros(1, np.float32), {}

    def step(self, action):
        self.t += 1
        return np.float32([self.t / 10]), 1.0 + action, self.t == 10, False, {"cost": float(action)}


class Sides(ParallelEnv):
    """Two agents see nothing. For one step, `left` is paid for action 0 and `right` for 1.

    Both also get `weather`, which is 0 or that much, and which only the state shows.
    """

    possible_agents = ["left", "right"]
    metadata = {}
    state_space = spaces.Box(0, 1, (1,), np.float32)

    def __init__(self, weather=0, ending="terminated"):
        self.weather, self.ending, self.random = weather, ending, np.random.default_rng(0)

    def observation_space(self, agent):
        return OBSERVATIONS["number"]

    def action_space(self, agent):
        return ACTIONS["discrete"]

    def state(self):
        return np.float32([self.fine])

    def reset(self, seed=None, options=None):
        self.agents, self.fine = list(self.possible_agents), self.random.integers(2)
        return self._each(np.zeros(1, np.float32)), self._each({})

    def step(self, actions):
        bonus, self.agents = self.weather * self.fine, []
        rewards = {"left": bonus + 1.0 - actions["left"], "right": bonus + float(actions["right"])}
        ends = (self._each(self.ending == kind) for kind in ("terminated", "truncated"))
        return self._each(np.zeros(1, np.float32)), rewards, *ends, self._each({})

    def _each(self, value):
        return dict.fromkeys(self.possible_agents, value)


def cue_team(sees="vector", does="discrete", other_does=None):
    """The first agent waits for six of every eight steps."""
    return Team({"short": Cue(sees, does, length=2), "long": Cue(sees, other_does or does, length=8)})


def counter_team(render_mode=None):
    """One agent terminates after 2 steps, and the other is truncated after 4."""
    return Team({"short": Counter(length=2), "long": Counter(max_steps=4)}, render_mode)


def config_of(name="Cue", wrappers=(), **options):
    return {
        "env": {"type": f"{__name__}:{name}", **options},
        "wrappers": list(wrappers),
        "vector": {"num_envs": 2, "executor": "serial"},
    }
