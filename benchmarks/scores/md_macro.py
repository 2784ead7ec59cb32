"""`python -m benchmarks.scores.md_macro [key=value ...]`: how three policies fare on `md_macro`.

Episode k is on map k, with seed k. The output is the rows of a Markdown table.
"""

import statistics
import sys
from collections import Counter
from typing import NamedTuple

import numpy as np

import simdeck
from simdeck.envs.metadrive import Action
from simdeck.envs.metadrive.macro.scripted import OvertakingPolicy

SEEDS = range(50)
ENDINGS = ("arrive_dest", "out_of_road", "crash")
POLICIES = {
    **{f"always {action.name}": lambda info, rng, action=action: action for action in Action},
    "random": lambda info, rng: rng.integers(len(Action)),
}


class Outcome(NamedTuple):
    score: float
    steps: int
    ending: str


def play(env, policy: str, seed: int) -> Outcome:
    rng = np.random.default_rng([seed, 1])  # Not the env's own stream.
    _, info = env.reset(seed=seed, options={"map_seed": seed})
    driver = OvertakingPolicy(None, None, env.unwrapped.options.model_dump())
    act = {**POLICIES, "scripted": lambda info, rng: driver.act(None, info)}[policy]
    rewards, over = [], False
    while not over:
        _, reward, terminated, truncated, info = env.step(act(info, rng))
        rewards.append(reward)
        over = terminated or truncated
    return Outcome(sum(rewards), len(rewards), next((key for key in ENDINGS if info[key]), "truncated"))


def main(overrides: list[str]) -> None:
    with simdeck.make("md_macro", overrides=overrides) as env:
        for policy in ("always IDLE", "random", "scripted"):
            scores, steps, endings = zip(*(play(env, policy, seed) for seed in SEEDS), strict=True)
            spreads = [
                f"{statistics.mean(each):.2f} ({statistics.stdev(each):.2f})" for each in (scores, steps)
            ]
            counts = ", ".join(f"{count} {ending}" for ending, count in Counter(endings).most_common())
            print("", policy, *spreads, counts, "", sep=" | ", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
