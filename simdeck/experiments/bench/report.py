"""One HTML file that needs nothing else: tables, plots as inline SVG, and a frame of each env."""

import base64
import math
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from jinja2 import Environment, StrictUndefined, Template

from simdeck.experiments.bench.charts import Axis, Chart, learning_curves, matrix_charts
from simdeck.experiments.bench.ranking import matrix_text, ranking_remarks
from simdeck.experiments.bench.results import CellResult, Results
from simdeck.experiments.bench.tables import AGENT_HEADINGS, agent_rows, figures
from simdeck.experiments.scores import number

_MOST_DOTS = 200


@dataclass(frozen=True)
class _Section:
    """A config's cells, whose returns share an axis."""

    name: str
    cells: list[CellResult]
    frame: str | None
    axis: Axis
    remarks: list[str]
    chart_groups: list[list[Chart]]
    """The charts of a group have the same lines, and so one legend."""


def html_report(results: Results, frames: Path) -> str:
    """The report's text. `frames` is the folder with a PNG for each cell."""
    measured = [cell.measurement for cell in results.cells if cell.measurement]
    speeds = [math.log10(each.steps_per_second) for each in measured if each.steps_per_second > 0] or [0.0]
    return _template().render(
        results=results,
        is_sweep=any(each.trainings for each in measured),
        sections=[_section(name, cells, frames) for name, cells in results.by_config().items()],
        speed_axis=Axis(math.ceil(min(speeds)) - 1, math.floor(max(speeds)) + 1),
        versions={name: version for each in measured for name, version in each.versions.items()},
    )


@cache
def _template() -> Template:
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    helpers = {
        "AGENT_HEADINGS": AGENT_HEADINGS,
        "agent_rows": agent_rows,
        "figures": figures,
        "matrix_text": matrix_text,
        "number": number,
        "log10": lambda value: math.log10(max(value, 1e-9)),
        "dots": _dots,
        "at": lambda axis, value: f"{3 + 94 * axis.share(value):.2f}%",
        "tick_text": _tick_text,
    }
    return environment.from_string(
        Path(__file__).with_name("report.html").read_text(encoding="utf-8"), helpers
    )


def _section(name: str, cells: list[CellResult], frames: Path) -> _Section:
    files = (file for cell in reversed(cells) if (file := frames / f"{cell.fingerprint}.png").is_file())
    frame = next((base64.b64encode(file.read_bytes()).decode() for file in files), None)
    returns = (value for cell in cells if cell.measurement for value in cell.measurement.samples().returns)
    groups: dict[str, list[Chart]] = {}
    for chart in (*learning_curves(cells), *matrix_charts(cells)):
        groups.setdefault(chart.x_label, []).append(chart)
    return _Section(name, cells, frame, Axis.over(returns), ranking_remarks(cells), list(groups.values()))


def _dots(returns: list[float]) -> list[tuple[float, float]]:
    """Returns with a height for each, so that equal ones do not hide each other."""
    shown = returns[:: math.ceil(len(returns) / _MOST_DOTS) or 1]
    return list(
        zip(shown, np.random.default_rng(0).uniform(5, 25, len(shown)).round(1).tolist(), strict=True)
    )


def _tick_text(value: float) -> str:
    for size, suffix in ((1e6, "M"), (1e3, "k")):
        if abs(value) >= size:
            return f"{value / size:g}{suffix}"
    return f"{value:g}"
