"""A shaping reward for configs/train_drive.yaml.

The task's own reward comes only at a crash or past a red light, and from that PPO does not learn to stop.
"""

import math

import gymnasium

SPEED, ROOM = 0, 6  # In the state. The room is up to the car or the light ahead.


class ChargeHaste(gymnasium.Wrapper):
    """Charges for each m/s above the speed from which the car could stop gently in the room that it has."""

    def __init__(self, env, cost: float = 0.05, braking_m_s2: float = 1.5, gap_m: float = 2.5):
        super().__init__(env)
        self._cost, self._braking_m_s2, self._gap_m = cost, braking_m_s2, gap_m

    def step(self, action):
        state, reward, *rest = self.env.step(action)
        safe_m_s = math.sqrt(2 * self._braking_m_s2 * max(state[ROOM] - self._gap_m, 0))
        return state, reward - self._cost * max(float(state[SPEED]) - safe_m_s, 0), *rest
