"""The first layer of the networks that drive in MetaDrive."""

import torch
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor

# A centre and a gain for each number of the state. The last action gets no gain, so that the
# driver does not come to lean on its own exploration noise.
MARGINS = [(0.3, 6), (0.3, 6)]
MOTION = [(0.5, 12), (0.3, 6), (0.5, 0), (0.5, 0), (0.5, 0), (0, 0), (0.5, 4)]
CHECKPOINT = [(0.8, 4), (0.5, 6), (0.2, 3), (0.5, 2), (0.6, 3)]
STATE = MARGINS + MOTION + 2 * CHECKPOINT
AHEAD, LEFT = [9, 14], [10, 15]  # Where the state has the two checkpoints.
TOP_SPEED_M_S = 80 / 3.6


class Centred(BaseFeaturesExtractor):
    """Spreads MetaDrive's observation around 0, with the most room for what is near.

    It comes squeezed: 5 degrees of heading move it by 0.04, and a metre less to the next car by 0.01.
    It adds the bearing and the nearness of both checkpoints, by which a car can steer round a U-turn.
    """

    def __init__(self, observation_space, num_others, reach_m):
        super().__init__(observation_space, observation_space.shape[0] + 4)
        self.reach_m = reach_m
        self.sizes = len(STATE), 4 * num_others, observation_space.shape[0] - len(STATE) - 4 * num_others
        centres, gains = torch.tensor(STATE).T
        self.register_buffer("centres", centres.clone())
        self.register_buffer("gains", gains.clone())
        self.register_buffer(
            "car_gains", torch.tensor(num_others * [reach_m / 2, reach_m, TOP_SPEED_M_S, TOP_SPEED_M_S])
        )

    def forward(self, observations):
        state, cars, ranges = observations.split(self.sizes, dim=1)
        spread = (cars - 0.5) * self.car_gains * (cars > 0)  # A missing car reads 0.
        nearness = 2 * torch.exp(ranges * (-self.reach_m / 6))
        ahead, left = state[:, AHEAD] - 0.5, state[:, LEFT] - 0.5
        checkpoints = torch.atan2(left, ahead), 2 * torch.exp(-10 * torch.hypot(left, ahead))
        return torch.cat(
            [(state - self.centres) * self.gains, *checkpoints, 2 * spread / (spread.abs() + 3), nearness],
            dim=1,
        )
