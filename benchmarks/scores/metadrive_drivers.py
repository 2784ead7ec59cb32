"""How drivers of `metadrive` end on maps that they have not seen. Each drives each map once.

python -m benchmarks.scores.metadrive_drivers RUN_FOLDER ... [--engine metadrive] [--maps 200] [--first 2000]

The env is the first folder's, and they take turns, so that a map is built only once. `expert` in place of
the folders is MetaDrive's own agent on the default task, with the sensors that it needs.
"""

import argparse
from collections import Counter

import simdeck
from simdeck.experiments.policies import policy_factory

EXPERTS_ENV = {"extends": "metadrive_fast", "env": {"vehicle_config": {"lidar": {"num_others": 4}}}}
ENDS = ("arrive_dest", "out_of_road", "crash")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("drivers", nargs="+")
    parser.add_argument("--engine", default="native")
    parser.add_argument("--maps", type=int, default=200)
    parser.add_argument("--first", type=int, default=2000)
    arguments = parser.parse_args()
    overrides = {"env.engine": arguments.engine, "env.start_seed": arguments.first}
    overrides["env.num_scenarios"] = arguments.maps
    if arguments.engine == "metadrive":
        overrides["env.max_stored_maps"] = 1
    source = EXPERTS_ENV if arguments.drivers == ["expert"] else arguments.drivers[0]
    config = simdeck.load_config(source, overrides)
    with simdeck.make(config) as env:
        spaces = env.observation_space, env.action_space
        drivers = {
            name: policy_factory(simdeck.load_config(config, {"run.policy": name}))(None, *spaces)
            for name in arguments.drivers
        }
        ends, costs = {name: Counter() for name in drivers}, Counter()
        for seed in range(arguments.first, arguments.first + arguments.maps):
            for name, driver in drivers.items():
                info = last_info(env, driver, seed)
                ends[name][next((end for end in ENDS if info[end]), "timed_out")] += 1
                costs[name] += info["total_cost"] / arguments.maps
    for name in drivers:
        print(f"{name} on {arguments.engine}: {dict(ends[name])}, mean cost {costs[name]:.2f}")


def last_info(env, driver, seed: int) -> dict:
    observation, info = env.reset(seed=seed, options={"map_seed": seed})
    driver.reset(seed)
    while True:
        observation, _, terminated, truncated, info = env.step(driver.act(observation, info))
        if terminated or truncated:
            return info


if __name__ == "__main__":
    main()
