"""The learning curve as a picture."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from simdeck.experiments.trained.history import History
from simdeck.stored import replacing

CURVE = "curve.png"


def draw_curve(history: History, title: str, folder: Path) -> None:
    figure = Figure(figsize=(6.4, 3.6), layout="constrained")
    axes = figure.subplots()
    if points := history.of("train"):
        steps, means = ([point[key] for point in points] for key in ("steps", "mean_return"))
        axes.plot(
            steps, np.array(means, float), ".-", color="0.55", linewidth=1, markersize=3, label="training"
        )
    if points := history.of("eval"):
        steps, means = ([point[key] for point in points] for key in ("steps", "mean_return"))
        returns = [np.array(point["returns"], float) for point in points]
        errors = [each.std(ddof=1) / np.sqrt(len(each)) if len(each) > 1 else 0 for each in returns]
        axes.errorbar(
            steps, np.array(means, float), errors, fmt="o-", capsize=3, label="evaluation ± standard error"
        )
    axes.set(xlabel="steps", ylabel="mean raw return")
    axes.set_title(title, parse_math=False)
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)
    if axes.has_data():
        axes.legend(frameon=False)
    with replacing(folder / CURVE) as partial:
        figure.savefig(partial, format="png", dpi=100)
