"""Steps a vector env with random allowed actions."""

import time

import numpy as np

from simdeck.core.infos import ColumnInfos
from simdeck.policies import RandomPolicy


class VectorSteps:
    """Each call is a step, which gives the CPU time of choosing its actions, and how many envs stepped."""

    def __init__(self, envs, env_count: int, observations, spaces) -> None:
        self.envs, self.env_count, self.observations = envs, env_count, observations
        self.rows, self.policy = np.arange(envs.num_envs), RandomPolicy(*spaces)
        self.policy.prepare(envs.num_envs)
        self.policy.reset_rows(self.rows, self.rows.tolist())

    def __call__(self) -> tuple[float, int]:
        start = time.process_time()
        seen = self.observations
        seen = {key: np.asarray(part) for key, part in seen.items()} if isinstance(seen, dict) else seen
        actions = self.policy.act_rows(self.rows, seen, ColumnInfos(len(self.rows), {}))
        spent = time.process_time() - start
        self.observations = self.envs.step(actions)[0]
        return spent, self.env_count


def vector_steps(envs, env_count: int) -> VectorSteps:
    spaces = envs.single_observation_space, envs.single_action_space
    return VectorSteps(envs, env_count, envs.reset(seed=0)[0], spaces)
