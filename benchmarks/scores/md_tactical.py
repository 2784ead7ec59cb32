"""`python -m benchmarks.scores.md_tactical [key=value ...]`: whether `md_tactical` is a sound task.

It plays `scripted` and each constant action on 200 maps outside the preset's range. Then it lets the
traffic run alone for ten simulated minutes on 50 of them, with the ego parked far from the road.
"""

import statistics
import sys
from collections import Counter
from typing import NamedTuple

import numpy as np

import simdeck
from benchmarks.scores.md_macro import play
from benchmarks.timing import Figure
from simdeck.driving.physics.bodies import ABSENT
from simdeck.envs.metadrive import Action
from simdeck.envs.metadrive.engines.native import step_episode
from simdeck.envs.metadrive.macro.actions import WAIT

UNSEEN_MAPS, TRAFFIC_MAPS = range(20_000, 20_200), range(20_000, 20_050)
STEP_S, STANDING_KMH, STANDSTILL_S = 0.9, 2.0, 60.0


class Flow(NamedTuple):
    longest_wait_s: float
    mean_kmh: float
    collisions: int
    trips: int


def traffic_alone(env, seed: int, seconds: float = 600) -> Flow:
    env.reset(seed=seed, options={"map_seed": seed})
    episode = env.simulator.episode
    episode.world.bodies["x"][0] = -1e5  # The ego is far behind, and in nobody's way.
    bodies = episode.world.bodies[1:]
    waited_s, longest_s, speeds, collisions, trips = np.zeros(len(bodies)), 0.0, [], 0, 0
    touching = np.zeros(len(bodies), bool)
    for _ in range(round(seconds / STEP_S)):
        before = bodies.copy()
        bodies["hit_car"] = False
        step_episode(episode, WAIT)
        present = bodies["kind"] != ABSENT
        waited_s = np.where((bodies["speed_kmh"] < STANDING_KMH) & present, waited_s + STEP_S, 0)
        longest_s = max(longest_s, waited_s.max(initial=0))
        speeds += bodies["speed_kmh"][present].tolist()
        collisions += int((bodies["hit_car"] & ~touching).sum()) // 2
        touching = bodies["hit_car"].copy()
        trips += int((np.hypot(bodies["x"] - before["x"], bodies["y"] - before["y"]) > 30).sum())
    return Flow(longest_s, statistics.mean(speeds), collisions, trips)


def main(overrides: list[str]) -> int:
    with simdeck.make("md_tactical", overrides=overrides) as env:
        returns, arrivals = {}, {}
        for policy in ("scripted", *(f"always {action.name}" for action in Action)):
            scores, steps, endings = zip(*(play(env, policy, seed) for seed in UNSEEN_MAPS), strict=True)
            returns[policy], arrivals[policy] = statistics.mean(scores), endings.count("arrive_dest")
            print(f"{policy}: return {returns[policy]:.2f}, {np.mean(steps):.0f} steps, {Counter(endings)}")
        flows = Flow(*np.transpose([traffic_alone(env.unwrapped, seed) for seed in TRAFFIC_MAPS]))
    lead = returns.pop("scripted") - max(returns.values())
    figures = [
        Figure("scripted: arrivals", 100 * arrivals["scripted"] / len(UNSEEN_MAPS), "%", at_least=90),
        Figure("scripted: return above the best constant action's", lead, "", at_least=0),
        Figure("traffic alone: longest wait of a car", flows.longest_wait_s.max(), "s", at_most=STANDSTILL_S),
        Figure("traffic alone: mean speed", flows.mean_kmh.mean(), "km/h"),
        Figure("traffic alone: trips", flows.trips.sum(), ""),
        Figure("traffic alone: collisions", flows.collisions.sum(), ""),
    ]
    print(*figures, sep="\n")
    return int(not all(figure.met for figure in figures))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
