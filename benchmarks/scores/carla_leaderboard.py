"""The scripted driver on the leaderboard's routes, on `native`, by town.

    python -m benchmarks.scores.carla_leaderboard [--cars N] [--towns Town01 ...] [ROUTES.xml ...]

The towns, and by default the route files, come from SIMDECK_TEST_DATA. A collision does not end a route.
"""

import argparse
import os
from collections import defaultdict
from pathlib import Path
from statistics import mean

from simdeck.envs.carla import CarlaMultiEnv
from simdeck.envs.carla.scenarios.actor_specs import all_scenarios
from simdeck.envs.carla.scripted import ScriptedDriver

REQUIRED_SHARE = 0.95
RULES = {"end_on_collision": False, "end_on_off_route": True, "end_on_blocked": True}
DRIVING = {"camera": "none", "discrete_actions": False, "fixed_delta_seconds": 0.1}


def drive(env: CarlaMultiEnv, route: str) -> dict:
    driver = ScriptedDriver(None, env.action_space("ego"))
    info = env.reset(seed=0, options={"scenario": route})[1]["ego"]
    while env.agents:
        info = env.step({"ego": driver.act(None, info)})[4]["ego"]
    return info


def main() -> int:
    data = Path(os.environ.get("SIMDECK_TEST_DATA", "../shared/data"), "carla")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", default=sorted(data.glob("routes/*.xml")))
    parser.add_argument("--towns", nargs="+", default=["Town01", "Town03", "Town04"])
    parser.add_argument("--cars", type=int, help="by default the leaderboard's 120 or 200")
    arguments = parser.parse_args()
    options = {"engine": "native", "maps_dir": data / "towns", "num_vehicles": arguments.cars}
    by_town = defaultdict(list)
    for file in arguments.files:
        with CarlaMultiEnv(options | RULES | DRIVING, routes=file, towns=arguments.towns) as env:
            for scenario in all_scenarios(env.options):
                by_town[scenario.map].append(last := drive(env, scenario.name))
                faults = {
                    key: last[key]
                    for key in last
                    if key.startswith(("infr", "blocked", "outs")) and last[key]
                }
                print(
                    f"{Path(file).stem} {scenario.name}: {last['route_completion']:.0%} of "
                    f"{last['route_length']:.0f} m in {last['step']} steps, "
                    f"score {last['driving_score']:.0f}",
                    faults or "",
                    flush=True,
                )
    for town, lasts in by_town.items():
        done, score = (
            sum(last["reached_goal"] for last in lasts),
            mean(last["driving_score"] for last in lasts),
        )
        print(f"{town}: {done} of {len(lasts)} routes, driving score {score:.1f}")
    return int(mean(last["reached_goal"] for lasts in by_town.values() for last in lasts) < REQUIRED_SHARE)


if __name__ == "__main__":
    raise SystemExit(main())
