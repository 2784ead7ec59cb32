"""One HTML file that needs nothing else: tables, plots as inline SVG, and a frame of each env."""

import base64
import math
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from jinja2 import Environment, StrictUndefined

from simdeck.experiments.bench.results import CellResult, Results
from simdeck.experiments.bench.tables import figures, number

_TEMPLATE = Path(__file__).with_name("report.html")
_MOST_DOTS = 200


@dataclass(frozen=True)
class _Axis:
    low: float
    high: float

    @classmethod
    def over(cls, values: Iterable[float]) -> "_Axis":
        finite = [value for value in values if math.isfinite(value)] or [0.0]
        low, high = min(finite), max(finite)
        return cls(low, high) if high > low else cls(low - 1, high + 1)

    def at(self, value: float) -> str:
        return f"{3 + 94 * (value - self.low) / (self.high - self.low):.2f}%"

    def ticks(self) -> list[float]:
        rough = (self.high - self.low) / 6
        decade = 10.0 ** math.floor(math.log10(rough))
        step = next(each * decade for each in (1, 2, 5, 10) if each * decade >= rough)
        return [index * step for index in range(math.ceil(self.low / step), math.floor(self.high / step) + 1)]


@dataclass(frozen=True)
class _Section:
    """A config's cells, whose returns share an axis."""

    name: str
    cells: list[CellResult]
    frame: str | None
    axis: _Axis


def html_report(results: Results, frames: Path) -> str:
    by_config: dict[str, list[CellResult]] = {}
    for cell in results.cells:
        by_config.setdefault(cell.config, []).append(cell)
    measured = [cell.measurement for cell in results.cells if cell.measurement]
    speeds = [math.log10(each.steps_per_second) for each in measured if each.steps_per_second > 0] or [0.0]
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    return environment.from_string(_TEMPLATE.read_text(encoding="utf-8")).render(
        results=results,
        sections=[_section(name, cells, frames) for name, cells in by_config.items()],
        speed_axis=_Axis(math.ceil(min(speeds)) - 1, math.floor(max(speeds)) + 1),
        versions={name: version for each in measured for name, version in each.versions.items()},
        figures=figures,
        number=number,
        log10=lambda value: math.log10(max(value, 1e-9)),
        dots=_dots,
    )


def _section(name: str, cells: list[CellResult], frames: Path) -> _Section:
    files = [file for cell in cells if (file := frames / f"{cell.fingerprint}.png").is_file()]
    frame = base64.b64encode(files[-1].read_bytes()).decode() if files else None
    returns = (value for cell in cells if cell.measurement for value in cell.measurement.episodes.returns)
    return _Section(name, cells, frame, _Axis.over(returns))


def _dots(returns: list[float]) -> list[tuple[float, float]]:
    """Returns with a height for each, so that equal ones do not hide each other."""
    finite = [value for value in returns if math.isfinite(value)]
    shown = finite[:: math.ceil(len(finite) / _MOST_DOTS) or 1]
    return list(
        zip(shown, np.random.default_rng(0).uniform(5, 25, len(shown)).round(1).tolist(), strict=True)
    )
