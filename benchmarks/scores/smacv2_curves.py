"""Plots trainings on SMACv2's 5 v 5 tasks beside SMACv2's published ones, which are in the test data.

python -m benchmarks.scores.smacv2_curves PICTURE RUN_FOLDER ...
"""

import csv
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from benchmarks.agreement.smac_recordings import DATA
from simdeck import load_config
from simdeck.experiments.trained.history import History

RACES, COLOURS = ("protoss", "terran", "zerg"), {"MAPPO": "tab:blue", "QMIX": "tab:orange"}
EDGES = np.linspace(0, 2e6, 11)


def published() -> dict[tuple[str, str], list[float]]:
    """By task and algorithm, the mean of all runs' tests between each two of `EDGES`."""
    tests = defaultdict(lambda: defaultdict(list))
    with (DATA / "sc2" / "smacv2" / "curves.csv").open(encoding="utf-8") as file:
        for task, algorithm, _, steps, won in csv.reader(file):
            tests[task, algorithm][EDGES.searchsorted(float(steps))].append(float(won))
    return {
        key: [100 * np.mean(each[n]) for n in range(1, len(EDGES))] for key, each in tests.items() if each[1]
    }


def main(picture: str, *folders: str) -> None:
    figure, theirs = Figure(figsize=(10, 3), layout="constrained"), published()
    axes = dict(zip(RACES, figure.subplots(1, 3, sharey=True), strict=True))
    for folder in folders:
        config, tests = load_config(folder), History(Path(folder)).of("eval")
        race, algorithm = config.env_options.map.removeprefix("10gen_"), config.train.algorithm.upper()
        ours, real = [100 * each["measures"]["won"] for each in tests], theirs[f"{race}_5_vs_5", algorithm]
        chart, colour = axes[race], COLOURS[algorithm]
        chart.plot(
            [each["steps"] / 1e6 for each in tests], ours, "o-", color=colour, label=f"{algorithm}, simdeck"
        )
        chart.plot((EDGES[1:] + EDGES[:-1]) / 2e6, real, "--", color=colour, label=f"{algorithm}, published")
        chart.set(title=f"{race.title()}, 5 v 5", xlabel="million env steps")
        print(f"{race} {algorithm}: {ours[-1]:.0f}% against {real[-1]:.0f}%")
    axes["protoss"].set_ylabel("wins, %")
    axes["protoss"].legend(fontsize=8, loc="lower right")
    figure.savefig(picture, dpi=90)


if __name__ == "__main__":
    main(*sys.argv[1:])
