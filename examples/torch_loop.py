"""A hand-written actor-critic over `make_vec`, which learns simdeck's NES game from tiny frames.

python examples/torch_loop.py [UPDATES] [DEVICE]
"""

import sys
from collections import deque
from statistics import fmean

import torch
from torch import nn

from simdeck import make_vec
from simdeck.integrations.tensors import to_torch

CONFIG = {
    "extends": "nes_demo",
    "wrappers": ["inherit", {"resize": {"width": 16, "height": 15}}, "flatten", "episode_stats"],
    # With `same_step`, every step is one that the agent chose, so none needs masking.
    "vector": {"num_envs": 16, "executor": "serial", "autoreset": "same_step"},
}
STEPS_PER_UPDATE, DISCOUNT = 8, 0.9


def train(envs, updates, device):
    inputs, actions = envs.single_observation_space.shape[0], envs.single_action_space.n
    # The last output is the value, and the others are the actions' logits.
    network = nn.Sequential(
        nn.LayerNorm(inputs), nn.Linear(inputs, 128), nn.ReLU(), nn.Linear(128, actions + 1)
    )
    optimizer = torch.optim.Adam(network.to(device).parameters(), lr=1e-3)
    scores = deque(maxlen=50)
    observations, _ = envs.reset(seed=0)
    for update in range(1, updates + 1):
        rollout = []
        for _ in range(STEPS_PER_UPDATE):
            outputs = network(observations.float())
            policy = torch.distributions.Categorical(logits=outputs[:, :-1])
            chosen = policy.sample()
            observations, rewards, terminated, truncated, infos = envs.step(chosen)
            ended = terminated | truncated
            for row in (truncated & ~terminated).nonzero().flatten().tolist():
                # A time limit or a lost worker is no ending: the game would have gone on from there.
                last = torch.as_tensor(infos["final_obs"][row], device=device)
                rewards[row] += DISCOUNT * network(last.float())[-1].detach()
            rollout.append((policy.log_prob(chosen), policy.entropy(), outputs[:, -1], rewards, ended))
            if "episode" in (final := infos.get("final_info", {})):
                scores.extend(final["episode"]["r"][final["_episode"]])

        returns, loss = network(observations.float())[:, -1].detach(), 0
        for log_probability, entropy, value, rewards, ended in reversed(rollout):
            returns = rewards + DISCOUNT * returns * ~ended
            advantage = returns - value
            loss += (advantage**2 / 2 - log_probability * advantage.detach() - 0.01 * entropy).mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        if scores and (update % 50 == 0 or update == updates):
            print(f"update {update}: mean score {fmean(scores):.1f}", flush=True)


if __name__ == "__main__":
    updates = int(sys.argv[1]) if len(sys.argv) > 1 else 500
    device = sys.argv[2] if len(sys.argv) > 2 else "cpu"
    torch.manual_seed(0)
    torch.set_num_threads(1)
    with make_vec(CONFIG) as envs:
        train(to_torch(envs, device), updates, device)
