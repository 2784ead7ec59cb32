"""The first layer of the networks that drive in MetaDrive."""

import torch
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor

# A centre and a gain for each number of the state. The last action gets no gain, so that the
# driver does not come to lean on its own exploration noise.
MARGINS = [(0.3, 6), (0.3, 6)]
MOTION = [(0.5, 12), (0.3, 6), (0.5, 0), (0.5, 0), (0.5, 0), (0, 0), (0.5, 4)]
CHECKPOINT = [(0.8, 4), (0.5, 6), (0.2, 3), (0.5, 2), (0.6, 3)]
STATE = MARGINS + MOTION + 2 * CHECKPOINT
AHEAD, LEFT = [-10, -5], [-9, -4]  # Where the state has the two checkpoints.
TOP_SPEED_M_S = 80 / 3.6
HORIZON_S, NEAR_MISS_M = 4.0, 6.0


class Centred(BaseFeaturesExtractor):
    """Spreads MetaDrive's observation around 0, with the most room for what is near.

    It comes squeezed: 5 degrees of heading move it by 0.04, and a metre less to the next car by 0.01.
    It adds the bearing and the nearness of both checkpoints, by which a car can steer round a U-turn.
    """

    def __init__(self, observation_space, num_others, reach_m, side_rays=0):
        super().__init__(observation_space, observation_space.shape[0] + 4)
        state = STATE[len(MARGINS) :] if side_rays else STATE  # The side detector replaces the margins.
        known = side_rays, len(state), 4 * num_others
        self.reach_m, self.sizes = reach_m, (*known, observation_space.shape[0] - sum(known))
        centres, gains = torch.tensor(state).T
        self.register_buffer("centres", centres.clone())
        self.register_buffer("gains", gains.clone())
        self.register_buffer(
            "car_gains", torch.tensor(num_others * [reach_m / 2, reach_m, TOP_SPEED_M_S, TOP_SPEED_M_S])
        )

    def forward(self, observations):
        edges, state, cars, ranges = observations.split(self.sizes, dim=1)
        spread = (cars - 0.5) * self.car_gains * (cars > 0)  # A missing car reads 0.
        nearness = 2 * torch.exp(ranges * (-self.reach_m / 6))
        ahead, left = state[:, AHEAD] - 0.5, state[:, LEFT] - 0.5
        checkpoints = torch.atan2(left, ahead), 2 * torch.exp(-10 * torch.hypot(left, ahead))
        own = -torch.log(edges + 0.02) - 1, (state - self.centres) * self.gains, *checkpoints
        return torch.cat([*own, 2 * spread / (spread.abs() + 3), nearness], dim=1)


class Wary(Centred):
    """Adds, for each of the nearest cars, when and where it will pass closest if neither changes course."""

    def __init__(self, observation_space, num_others, reach_m, side_rays=0):
        super().__init__(observation_space, num_others, reach_m, side_rays)
        self._features_dim += 4 * num_others

    def forward(self, observations):
        cars = observations.split(self.sizes, dim=1)[2].unflatten(1, (-1, 4))
        signed, present = 2 * cars - 1, cars[..., :1] > 0
        place, velocity = signed[..., :2] * self.reach_m, signed[..., 2:] * TOP_SPEED_M_S
        closing = -(place * velocity).sum(-1, keepdim=True) / (velocity.square().sum(-1, keepdim=True) + 0.1)
        seconds = closing.clamp(0, HORIZON_S)
        miss = place + velocity * seconds
        danger = 2 * torch.exp(-miss.square().sum(-1, keepdim=True) / NEAR_MISS_M**2) * present
        warnings = torch.cat([danger, danger * (1 - seconds / HORIZON_S), danger * miss / 2], dim=-1)
        return torch.cat([super().forward(observations), warnings.flatten(1)], dim=1)
