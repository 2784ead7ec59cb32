"""How many CoRL 2017 routes the scripted driver finishes on the stand-in, and why it misses the others.

    python -m benchmarks.scores.carla_corl2017 [--continuous] [--obey-lights] [SUITE ...]

The towns come from SIMDECK_TEST_DATA. The time limit is the benchmark's own: the route at 10 km/h, and 10 s.
The last column counts the routes that also end within macad-gym's fixed limits.
"""

import argparse
import os
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from simdeck.envs.carla import CarlaMultiEnv
from simdeck.envs.carla.scenarios.builtin import named_scenarios
from simdeck.envs.carla.scripted import ScriptedDriver

MACAD_STEPS = {"STRAIGHT": 300, "ONE_CURVE": 600, "NAVIGATION": 900}
SUITES = [f"TOWN{town}_{task}" for town in (1, 2) for task in MACAD_STEPS]
REQUIRED_SHARE = 0.9


@dataclass(frozen=True)
class Drive:
    route: str
    length_m: float
    steps_at_red: int
    last: dict

    def __str__(self) -> str:
        last = self.last
        ending = "collided" if last["collided"] else "ran out of time"
        return (
            f"{self.route} ({self.length_m:.0f} m) {ending} {last['distance_to_goal']:.0f} m from the goal, "
            f"after {last['step']} steps of which {self.steps_at_red} standing at lights"
        )


def drives(env: CarlaMultiEnv, routes: list[str]) -> Iterator[Drive]:
    [agent] = env.possible_agents
    driver = ScriptedDriver(env.observation_space(agent), env.action_space(agent))
    for route in routes:
        info = env.reset(seed=0, options={"scenario": route})[1][agent]
        length_m, steps_at_red = info["distance_to_goal"], 0
        while env.agents:
            info = env.step({agent: driver.act(None, info)})[4][agent]
            steps_at_red += info["light"] in ("red", "yellow") and info["forward_speed"] < 0.1
        yield Drive(route, length_m, steps_at_red, info)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", default=SUITES)
    parser.add_argument("--continuous", action="store_true")
    parser.add_argument("--obey-lights", action="store_true")
    arguments = parser.parse_args()
    towns = Path(os.environ.get("SIMDECK_TEST_DATA", "../shared/data"), "carla", "towns")
    options = {"engine": "standin", "maps_dir": towns, "camera": "none", "scenarios": arguments.suites}
    options["autopilot_obeys_lights"] = arguments.obey_lights or None
    outcomes = []
    with closing(CarlaMultiEnv(options, discrete_actions=not arguments.continuous)) as env:
        for suite in arguments.suites:
            played = list(drives(env, [scenario.name for scenario in named_scenarios(suite)]))
            finished = [drive for drive in played if drive.last["reached_goal"]]
            limit = next(steps for task, steps in MACAD_STEPS.items() if task in suite)
            crossings = sum(drive.last["intersection_otherlane"] for drive in played)
            in_time = sum(drive.last["step"] <= limit for drive in finished)
            score = f"{len(finished)}/{len(played)}"
            print(f"{suite}: {score}, {crossings} lane crossings, {in_time} in {limit} steps")
            print(*(f"  {drive}\n" for drive in played if drive not in finished), sep="", end="", flush=True)
            outcomes += [drive.last["reached_goal"] for drive in played]
    print(f"all: {sum(outcomes)}/{len(outcomes)}")
    return int(sum(outcomes) < REQUIRED_SHARE * len(outcomes))


if __name__ == "__main__":
    raise SystemExit(main())
