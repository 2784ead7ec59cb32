"""A shaping reward for configs/train_drive.yaml and configs/train_towns.yaml.

The task's own reward comes only at a crash or past a red light, and from that PPO learns to stop too seldom.
"""

import numpy as np

from simdeck.wrappers import RewardWrapper

SPEED, ROOM = 0, 6  # In the state. The room is up to the car or the light ahead.
COST, BRAKING_M_S2, GAP_M = 0.05, 1.5, 2.5


class ChargeHaste(RewardWrapper):
    """Charges for each m/s above the speed from which the car could stop gently in the room that it has."""

    reads_observations = True

    def after_step(self, step):
        super().after_step(step)
        speeds_m_s, rooms_m = step.observations[:, SPEED], step.observations[:, ROOM]
        safe_m_s = np.sqrt(2 * BRAKING_M_S2 * np.maximum(rooms_m - GAP_M, 0))
        step.rewards = step.rewards - COST * np.maximum(speeds_m_s - safe_m_s, 0)
