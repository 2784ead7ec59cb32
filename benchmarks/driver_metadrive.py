"""How the drivers that configs/train_metadrive.yaml trains end on maps that they have not seen.

python -m benchmarks.driver_metadrive RUN_FOLDER ... [--engine metadrive] [--maps 200] [--first 0]

Each drives each map once, with the first one's sensors. They take turns, so that a map is built only once.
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
    overrides = [f"env.engine={arguments.engine}", "env.max_steps=1000"]
    if arguments.engine == "metadrive":
        overrides.append("env.max_stored_maps=1")
    with simdeck.make(arguments.folders[0] / "config.yaml", overrides=overrides) as env:
        spaces = env.observation_space, env.action_space
        drivers = {folder: trained_policy(folder, {})(*spaces) for folder in arguments.folders}
        ends = {folder: Counter() for folder in drivers}
        for count, seed in enumerate(range(arguments.first, arguments.first + arguments.maps), 1):
            for folder, driver in drivers.items():
                driver.reset(seed)
                ends[folder][episode(env, driver, seed)[0]] += 1
                if count % 50 == 0 or count == arguments.maps:
                    print(f"{folder} on {arguments.engine}, {count} maps: {dict(ends[folder])}", flush=True)


if __name__ == "__main__":
    main()
