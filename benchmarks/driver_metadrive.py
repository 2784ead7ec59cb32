"""How the drivers that configs/train_metadrive.yaml trains end on maps that they have not seen.

python -m benchmarks.driver_metadrive RUN_FOLDER ... [--engine metadrive] [--maps 200] [--first 0]

Each drives each map once, with the training's sensors.
"""

import argparse
from collections import Counter
from pathlib import Path

import simdeck
from benchmarks.agreement_metadrive import episode
from simdeck.experiments.trained.policy import trained_policy


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--engine", default="native")
    parser.add_argument("--maps", type=int, default=200)
    parser.add_argument("--first", type=int, default=0)
    arguments = parser.parse_args()
    for folder in arguments.folders:
        overrides = [f"env.engine={arguments.engine}"]
        if arguments.engine == "metadrive":
            overrides.append("env.max_stored_maps=1")
        with simdeck.make(folder / "config.yaml", overrides=overrides) as env:
            driver, ends = trained_policy(folder, {})(env.observation_space, env.action_space), Counter()
            driver.reset(0)
            for seed in range(arguments.first, arguments.first + arguments.maps):
                ends[episode(env, driver, seed)[0]] += 1
                if ends.total() % 50 == 0 or ends.total() == arguments.maps:
                    print(f"{folder} on {arguments.engine}, {ends.total()} maps: {dict(ends)}", flush=True)


if __name__ == "__main__":
    main()
