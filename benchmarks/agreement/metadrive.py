"""How closely the `metadrive` env's native engine agrees with MetaDrive, with `expert` at the wheel.

python -m benchmarks.agreement.metadrive [--maps 100] [--first 0] [--density 0] [--keep FILE]

The real engine takes about 2 s a map, so `--keep` stores its outcomes for the next run.
"""

import argparse
import json
from collections import Counter
from pathlib import Path

from simdeck.envs.metadrive import MetaDriveContinuousEnv
from simdeck.envs.metadrive.continuous.expert import ExpertPolicy

ENDS = ("arrive_dest", "crash_vehicle", "out_of_road")


def episode(env, driver, seed):
    """How the driver's episode on that map ends, and its return."""
    (observation, info), total, over = env.reset(options={"map_seed": seed}), 0.0, False
    while not over:
        observation, reward, terminated, truncated, info = env.step(driver.act(observation, info))
        total, over = total + reward, terminated or truncated
    return next((end for end in ENDS if info[end]), "time_limit"), total


def outcomes(engine, seeds, **options):
    with MetaDriveContinuousEnv(engine=engine, vehicle_config={"lidar": {"num_others": 4}}, **options) as env:
        expert = ExpertPolicy(env.observation_space, env.action_space, env.options.model_dump())
        return [episode(env, expert, seed) for seed in seeds]


def agree(real, native):
    return real[0] == native[0] and abs(native[1] - real[1]) <= 0.03 * abs(real[1])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--maps", type=int, default=100)
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--density", type=float, default=0.0)
    parser.add_argument("--keep", type=Path)
    arguments = parser.parse_args()
    seeds = range(arguments.first, arguments.first + arguments.maps)
    kept = json.loads(arguments.keep.read_text()) if arguments.keep and arguments.keep.exists() else {}
    key = f"{seeds} at density {arguments.density}"
    real = kept[key] = kept.get(key) or outcomes("metadrive", seeds, traffic_density=arguments.density)
    if arguments.keep:
        arguments.keep.write_text(json.dumps(kept))
    native = outcomes("native", seeds, traffic_density=arguments.density)
    for seed, theirs, ours in zip(seeds, real, native, strict=True):
        if not agree(theirs, ours):
            print(f"map {seed}: real {theirs[0]} {theirs[1]:.1f}, native {ours[0]} {ours[1]:.1f}")
    for name, results in (("real", real), ("native", native)):
        mean = sum(total for _, total in results) / len(results)
        print(f"{name}: {dict(Counter(end for end, _ in results))}, mean return {mean:.1f}")
    print(f"the same end: {sum(a[0] == b[0] for a, b in zip(real, native, strict=True))} of {len(seeds)}")
    print(f"and a return within 3%: {sum(map(agree, real, native))} of {len(seeds)}")


if __name__ == "__main__":
    main()
