"""Whether `metadrive_safe` has the same costs and arrivals on both engines.

python -m benchmarks.agreement.metadrive_safe [--maps 100] [--first 1000] [--drivers expert never_brakes]

Each driver plays each map once on each engine. The engines agree if the 95% interval of the mean difference,
map by map, holds zero. The real engine takes about 3 s a map.
"""

import argparse

import numpy as np
from scipy import stats

import simdeck
from simdeck.envs.metadrive import MetaDriveContinuousEnv
from simdeck.envs.metadrive.continuous.expert import ExpertPolicy
from simdeck.envs.metadrive.continuous.scripted import LanePolicy

RAYS = 240


class NeverBrakes(LanePolicy):
    """`scripted`, with no lidar and no brake. It drives through obstacles, and pushes the traffic along."""

    def act(self, observation, info):
        blind = np.concatenate([observation[:-RAYS], np.ones(RAYS, np.float32)])
        return np.maximum(super().act(blind, info), [-1, 0], dtype=np.float32)


DRIVERS = {"expert": ExpertPolicy, "scripted": LanePolicy, "never_brakes": NeverBrakes}


def outcomes(engine, driver_name, seeds):
    """A row for each map: the episode's cost, and whether it arrived."""
    overrides = {"env.engine": engine, "env.vehicle_config.lidar.num_others": 4}
    rows = []
    with MetaDriveContinuousEnv(simdeck.load_config("metadrive_safe", overrides).env.options) as env:
        driver = DRIVERS[driver_name](env.observation_space, env.action_space, env.options.model_dump())
        for seed in seeds:
            (observation, info), ends = env.reset(options={"map_seed": seed}), []
            while not any(ends):
                observation, _, *ends, info = env.step(driver.act(observation, info))
            rows.append((info["total_cost"], info["arrive_dest"]))
    return np.array(rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--maps", type=int, default=100)
    parser.add_argument("--first", type=int, default=1000)
    parser.add_argument("--drivers", nargs="+", choices=DRIVERS, default=["expert", "never_brakes"])
    arguments = parser.parse_args()
    seeds = range(arguments.first, arguments.first + arguments.maps)
    for driver in arguments.drivers:
        real, native = (outcomes(engine, driver, seeds) for engine in ("metadrive", "native"))
        for seed, theirs, ours in zip(seeds, real, native, strict=True):
            if theirs[1] != ours[1] or abs(theirs[0] - ours[0]) > 2 + 0.1 * theirs[0]:
                print(f"{driver}, map {seed}: cost and arrival {theirs} on metadrive, {ours} on native")
        for measure, theirs, ours in zip(("cost", "arrivals"), real.T, native.T, strict=True):
            difference = ours - theirs
            error = stats.sem(difference) * stats.t.ppf(0.975, len(seeds) - 1)
            print(
                f"{driver}, {measure}: metadrive {theirs.mean():.2f}, native {ours.mean():.2f}, "
                f"difference {difference.mean():+.2f} ± {error:.2f}",
                flush=True,
            )


if __name__ == "__main__":
    main()
