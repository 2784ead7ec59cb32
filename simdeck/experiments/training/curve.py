"""The learning curve as a picture."""

from pathlib import Path

import numpy as np

from simdeck.experiments.statistics import mean_interval
from simdeck.experiments.trained.history import History
from simdeck.stored import replacing

CURVE = "curve.png"
_MOST_AGENTS = 9
"""More would repeat the colours, and their legend would hide the curve."""


def draw_curve(history: History, title: str, folder: Path) -> None:
    """Draw the mean returns of training and of the evaluations, and each agent's if there are several."""
    from matplotlib.figure import Figure
    from matplotlib.ticker import EngFormatter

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
        errors = [np.ptp(mean_interval(each) or 0) / 2 for each in returns]
        axes.errorbar(
            steps, np.array(means, float), errors, fmt="o-", capsize=3, label="evaluation, 95% interval"
        )
    points = history.of("eval") or history.of("train")
    agents = dict.fromkeys(agent for point in points for agent in point.get("agent_mean_returns", ()))
    for number, agent in enumerate(agents if 1 < len(agents) <= _MOST_AGENTS else (), start=1):
        means = [point.get("agent_mean_returns", {}).get(agent) for point in points]
        steps = [point["steps"] for point in points]
        label = agent.replace("$", r"\$")
        axes.plot(steps, np.array(means, float), "--", color=f"C{number}", linewidth=1, label=label)
    axes.set(xlabel="steps", ylabel="mean raw return")
    axes.set_title(title, parse_math=False)
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)
    if axes.has_data():
        axes.legend(frameon=False)
    with replacing(folder / CURVE) as partial:
        figure.savefig(partial, format="png", dpi=100)
