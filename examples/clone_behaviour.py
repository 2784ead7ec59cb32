"""Behaviour cloning: fit a small network to a run's Minari dataset, and play it.

    simdeck run metadrive_fast run.policy=scripted run.episodes=30 run.dataset=true --out teacher
    python examples/clone_behaviour.py teacher clone.pt
    simdeck run metadrive_fast run.policy=examples/clone_behaviour.py:Clone \\
        run.policy_options.weights=clone.pt

It suits any single-agent env with a vector observation and a Discrete or Box action.
It needs simdeck's extras `datasets` and `train`.
"""

import argparse
import os
from pathlib import Path

import numpy as np
import torch
from gymnasium import spaces

BATCH_SIZE = 256


def network(observation_space, action_space):
    outputs = action_space.n if isinstance(action_space, spaces.Discrete) else action_space.shape[0]
    inputs = observation_space.shape[0]
    return torch.nn.Sequential(
        torch.nn.BatchNorm1d(inputs, eps=1e-3),
        torch.nn.Linear(inputs, 128),
        torch.nn.ReLU(),
        torch.nn.Linear(128, 128),
        torch.nn.ReLU(),
        torch.nn.Linear(128, int(outputs)),
    )


class Clone:
    """The fitted network as a simdeck policy."""

    def __init__(self, observation_space, action_space, weights):
        self.space = action_space
        self.network = network(observation_space, action_space).eval()
        self.network.load_state_dict(torch.load(weights, weights_only=True))

    def reset(self, seed):
        pass

    @torch.no_grad()
    def act(self, observation, info):
        output = self.network(torch.tensor(observation[None], dtype=torch.float32))[0].numpy()
        if isinstance(self.space, spaces.Discrete):
            return int(output.argmax())
        return np.clip(output, self.space.low, self.space.high)


def fit(dataset, updates):
    episodes = list(dataset.iterate_episodes())
    # An episode has one observation more than it has actions: the last, after which nothing was done.
    observations = torch.tensor(np.concatenate([each.observations[:-1] for each in episodes])).float()
    actions = torch.tensor(np.concatenate([each.actions for each in episodes]))
    discrete = isinstance(dataset.action_space, spaces.Discrete)
    loss_of = torch.nn.CrossEntropyLoss() if discrete else torch.nn.MSELoss()
    targets = actions.long() if discrete else actions.float()

    model = network(dataset.observation_space, dataset.action_space)
    optimizer = torch.optim.Adam(model.parameters(), lr=1e-3)
    for _ in range(updates):
        batch = torch.randint(len(targets), (BATCH_SIZE,))
        loss = loss_of(model(observations[batch]), targets[batch])
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    print(f"{len(targets):,} steps of {len(episodes)} episodes; the last loss is {loss.item():.3g}")
    return model


def main():
    import minari

    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("run", type=Path, help="a folder that `simdeck run` wrote with run.dataset=true")
    parser.add_argument("weights", type=Path, help="the file to write")
    parser.add_argument("--updates", type=int, default=2000)
    arguments = parser.parse_args()
    torch.manual_seed(0)
    os.environ["MINARI_DATASETS_PATH"] = str(arguments.run / "datasets")
    torch.save(fit(minari.load_dataset("agent-v0"), arguments.updates).state_dict(), arguments.weights)


if __name__ == "__main__":
    main()
