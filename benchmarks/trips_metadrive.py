"""How the trips end under a policy that was trained on `metadrive_multi`, with MetaDrive's time limit.

python -m benchmarks.trips_metadrive RUN_FOLDER [--engine metadrive] [--episodes 4]

It counts as `simdeck run` does, and is faster since the network takes all the seats at once. The shares are
of all trips together.
"""

import argparse
from collections import Counter
from contextlib import closing
from pathlib import Path

import numpy as np

import simdeck
from simdeck.experiments.trained.policy import trained_policy

ENDS = ("trip_ended", "arrive_dest", "crash", "out_of_road", "timed_out")
FIRST_SEED = 1000


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--engine", default="native")
    parser.add_argument("--episodes", type=int, default=4)
    arguments = parser.parse_args()
    overrides, ends = [f"env.engine={arguments.engine}", "env.max_steps=1000"], Counter()
    with closing(simdeck.make(arguments.folder / "config.yaml", overrides)) as env:
        policy = trained_policy(arguments.folder, {})(
            env.observation_space("agent_0"), env.action_space("agent_0")
        )
        for seed in range(FIRST_SEED, FIRST_SEED + arguments.episodes):
            observations, _ = env.reset(seed=seed)
            policy.reset(seed)
            while env.agents:
                actions = policy._actor(np.array(list(observations.values())), policy._state)
                observations, *_, infos = env.step(dict(zip(observations, actions, strict=True)))
                ends.update(end for info in infos.values() for end in ENDS if info[end])
            shares = ", ".join(f"{end} {ends[end] / ends['trip_ended']:.1%}" for end in ENDS[1:])
            print(f"after seed {seed}, of all {ends['trip_ended']} trips: {shares}", flush=True)


if __name__ == "__main__":
    main()
