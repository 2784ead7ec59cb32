"""The first layer of train_metadrive.yaml's network."""

import torch
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor

# A centre and a gain for each number of the state. The last action gets no gain, so that the
# driver does not come to lean on its own exploration noise.
MARGINS = [(0.3, 6), (0.3, 6)]
MOTION = [(0.5, 12), (0.4, 4), (0.5, 0), (0.5, 0), (0.5, 0), (0, 0), (0.5, 4)]
CHECKPOINT = [(0.8, 4), (0.5, 4), (0.2, 3), (0.5, 2), (0.6, 3)]
OTHER_CAR = [(0.5, 3), (0.5, 5), (0.5, 5), (0.5, 5)]


class Centred(BaseFeaturesExtractor):
    """Spreads MetaDrive's observation around 0. It comes squeezed: 5 degrees of heading move it by 0.04."""

    def __init__(self, observation_space, num_others):
        size = observation_space.shape[0]
        super().__init__(observation_space, size)
        state = MARGINS + MOTION + 2 * CHECKPOINT
        columns = state + num_others * OTHER_CAR
        self.others = slice(len(state), len(columns))
        centres, gains = torch.tensor(columns + [(1, -2)] * (size - len(columns))).T
        self.register_buffer("centres", centres.clone())
        self.register_buffer("gains", gains.clone())

    def forward(self, observations):
        features = (observations - self.centres) * self.gains
        features[:, self.others] *= observations[:, self.others] > 0  # A missing car reads 0.
        return features
