"""The two kinds of plot that a report has, at the sizes of a paper: lines with bands, and dots with bars."""

import io
import math
import textwrap
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
from matplotlib import style
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter, MaxNLocator, NullLocator

from simdeck.experiments.report.curves import Line, Panels
from simdeck.experiments.report.latex import printable
from simdeck.experiments.scores import Estimate

COLUMN_IN, PAGE_IN = 3.25, 6.75
# Okabe and Ito's colours, which readers who are colour-blind can tell apart.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#7F3C8D", "#000000")
_MARKERS, _DASHES = "os^Dv<>P", ("-", "-.", ":")
_MOST_MARKED_POINTS, _MOST_DOTS = 12, 50
_STYLE = {
    "font.size": 7,
    "axes.titlesize": 7.5,
    "axes.titlepad": 5,
    "figure.labelsize": 7,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.6,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": "0.9",
    "grid.linewidth": 0.5,
    "lines.linewidth": 1.1,
    "lines.markersize": 2,
    "legend.frameon": False,
    "text.parse_math": False,
    "pdf.fonttype": 42,  # Many publishers refuse the default, Type 3.
    "svg.hashsalt": "simdeck",
}


class Dots(NamedTuple):
    """A mean with its interval, and the values behind it."""

    estimate: Estimate
    values: Sequence[float] = ()


@contextmanager
def paper_style() -> Iterator[None]:
    """Figures are made and saved under this, whatever the user's matplotlibrc says."""
    with style.context(["default", _STYLE]):
        yield


def saved(figure: Figure, kind: str) -> bytes:
    """The figure as `pdf` or `svg`. It has no date, so equal figures are equal files."""
    file = io.BytesIO()
    figure.savefig(file, format=kind, metadata={"CreationDate" if kind == "pdf" else "Date": None})
    figure.set_layout_engine("none")  # The layout is found, and finding it takes most of the time.
    return file.getvalue()


def line_plot(
    panels: Panels,
    methods: Sequence[str],
    x_label: str,
    y_label: str,
    *,
    is_share: bool,
    baselines: Mapping[str, Mapping[str, float]] | None = None,
) -> Figure:
    """A panel for each task. `methods` fixes the colours, and `baselines` are dashed levels, by task."""
    shown = {name for own in (*panels.values(), *(baselines or {}).values()) for name in own}
    keys = {name: Line2D([], [], **_pen(methods, name)) for name in methods if name in shown}
    figure, grid = _panels(list(panels), 1.9 if len(panels) == 1 else 1.25, keys, sharey=is_share)
    scale = 100 if is_share else 1
    for axes, (task, lines) in zip(grid, panels.items(), strict=True):
        for method, line in lines.items():
            is_marked = len(line.x) <= _MOST_MARKED_POINTS
            pen = _pen(methods, method) | ({} if is_marked else {"marker": ""})
            keys[method].set_marker(pen["marker"])
            low, high = np.clip([line.low, line.high], 0, 1) if is_share else (line.low, line.high)
            axes.fill_between(line.x, scale * low, scale * high, color=pen["color"], alpha=0.16, linewidth=0)
            axes.plot(line.x, scale * line.y, **pen)
        for method, level in (baselines or {}).get(task, {}).items():
            keys[method].set(linestyle="--", marker="", linewidth=0.9)
            colour = keys[method].get_color()
            axes.axhline(scale * level, color=colour, linestyle="--", linewidth=0.9, zorder=1.5)
        if is_share:
            axes.set_ylim(-3, 103)
        else:
            _limit_y(axes)
        _mark_x(axes, lines.values(), ticks=5 if len(panels) == 1 else 2)
        axes.grid()
    _label(figure, grid, x_label, y_label)
    _add_legend(figure, keys)
    return figure


def dot_plot(
    panels: Mapping[str, Mapping[str, Dots]],
    methods: Sequence[str],
    x_label: str,
    *,
    shares: Iterable[str] = (),
    reference: float | None = None,
) -> Figure:
    """A row for each of `methods` in each panel. The panels that `shares` names are in per cent."""
    rows = [name for name in methods if any(name in own for own in panels.values())]
    texts = [_wrapped(name, 24) for name in rows]
    row_in = 0.06 + 0.11 * max(text.count("\n") + 1 for text in texts)
    figure, grid = _panels(list(panels), 0.4 + row_in * len(rows), {}, sharey=True)
    for axes, (title, own) in zip(grid, panels.items(), strict=True):
        scale = 100 if title in shares else 1
        for method, (estimate, values) in own.items():
            row, colour = rows.index(method), _pen(methods, method)["color"]
            dots = scale * np.array(values[:: math.ceil(len(values) / _MOST_DOTS) or 1])
            if estimate.interval:
                ends = scale * np.array(estimate.interval)
                axes.plot(ends, [row, row], color=colour, linewidth=5, alpha=0.4, solid_capstyle="butt")
            axes.plot(dots, row + np.linspace(-0.15, 0.15, len(dots)), ".", color="0.25", markersize=1.6)
            axes.plot(scale * estimate.value, row, "|", color=colour, markersize=8, markeredgewidth=1.5)
        if title in shares:
            axes.set_xlim(-4, 104)
        if reference is not None:
            axes.axvline(reference, color="0.4", linestyle="--", linewidth=0.7)
        axes.set_yticks(range(len(rows)), texts)
        axes.set_ylim(len(rows) - 0.4, -0.6)
        axes.tick_params(axis="y", length=0)
        axes.xaxis.set_major_locator(MaxNLocator(5 if len(panels) == 1 else 3, steps=[1, 2, 5, 10]))
        axes.grid(axis="x")
    _label(figure, grid, x_label, "")
    return figure


def _panels(
    titles: list[str], height_in: float, legend: Collection[str], *, sharey: bool
) -> tuple[Figure, list[Any]]:
    """Up to six panels are as wide as a paper's column, and more as wide as its page."""
    count = len(titles)
    across = 2 if count == 4 else min(count, 3 if count <= 6 else 5)
    down = math.ceil(count / across)
    width_in = COLUMN_IN if count <= 6 else PAGE_IN
    legend_in = 0.14 * _legend_rows(legend, width_in)
    figure = Figure(figsize=(width_in, down * height_in + legend_in + 0.2), layout="constrained")
    grid = list(figure.subplots(down, across, sharey=sharey, squeeze=False).flat)
    for axes, title in zip(grid, titles, strict=False):
        axes.set_title(_wrapped(title, round(14 * width_in / across)) if count > 1 else "")
        axes.tick_params(length=2, width=0.6, pad=2)
    for unused in grid[count:]:
        unused.remove()
    return figure, grid[:count]


def _label(figure: Figure, grid: list[Any], x_label: str, y_label: str) -> None:
    if len(grid) == 1:
        grid[0].set(xlabel=printable(x_label), ylabel=printable(y_label))
        return
    figure.supxlabel(printable(x_label))
    if y_label:
        figure.supylabel(printable(y_label))


def _pen(methods: Sequence[str], method: str) -> dict[str, Any]:
    turn, index = divmod(methods.index(method), len(_COLOURS))
    return {"color": _COLOURS[index], "marker": _MARKERS[index], "linestyle": _DASHES[turn % len(_DASHES)]}


def _limit_y(axes: Any) -> None:
    """The band of a few seeds can be many times as tall as the lines, which would flatten them."""
    y = np.concatenate([line.get_ydata() for line in axes.lines])
    low, high = axes.get_ylim()
    if margin := np.ptp(y) / 3:
        axes.set_ylim(max(low, y.min() - margin), min(high, y.max() + margin))
    axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))


def _mark_x(axes: Any, lines: Iterable[Line], ticks: int) -> None:
    x = np.unique(np.concatenate([line.x for line in lines]))
    axes.xaxis.set_major_locator(MaxNLocator(ticks + 1, steps=[1, 2, 5, 10]))
    spans_magnitudes = len(x) <= _MOST_MARKED_POINTS and x[0] > 0 and np.ptp(np.log10(x)) > 1.3
    if spans_magnitudes and np.ptp(np.diff(x)) > x[-1] / 4:  # Its points are unevenly spaced.
        axes.set_xscale("log")
        axes.set_xticks(x[:: math.ceil(len(x) / (ticks + 1))])
        axes.xaxis.set_minor_locator(NullLocator())
    axes.xaxis.set_major_formatter(EngFormatter(sep="") if x[-1] >= 10_000 else "{x:g}")


def _add_legend(figure: Figure, keys: Mapping[str, Line2D]) -> None:
    columns = math.ceil(len(keys) / _legend_rows(keys, figure.get_figwidth()))
    spacing = {"columnspacing": 1, "handlelength": 1.8, "handletextpad": 0.4, "borderaxespad": 0}
    legend = figure.legend(
        list(keys.values()), [""] * len(keys), loc="outside upper center", ncols=columns, **spacing
    )
    # Given as labels, names that start with an underscore would be left out.
    for text, name in zip(legend.texts, keys, strict=True):
        text.set_text(_wrapped(name, 50))


def _legend_rows(names: Collection[str], width_in: float) -> int:
    longest = max(map(len, names), default=0)
    return math.ceil(len(names) / max(1, int(width_in / (0.33 + 0.048 * longest))))


def _wrapped(text: str, width: int) -> str:
    return textwrap.fill(printable(text), width, max_lines=3, placeholder="...")
