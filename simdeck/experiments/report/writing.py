"""Writes a report: `report.html`, `figures/*.pdf`, and `tables/*.tex` and `*.csv`."""

import base64
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

from jinja2 import Environment, StrictUndefined, Template

from simdeck.config.sources import RUN_CONFIG
from simdeck.errors import ConfigError
from simdeck.experiments.bench.results import RESULTS
from simdeck.experiments.bench.tables import csv_text
from simdeck.experiments.folders import claim_folder, json_text
from simdeck.experiments.report.aggregates import MOST_METHODS, Aggregates, aggregate
from simdeck.experiments.report.comparison import Comparison, Task, compare
from simdeck.experiments.report.latex import latex
from simdeck.experiments.report.options import ReportOptions
from simdeck.experiments.report.ranking import ranking_remarks
from simdeck.experiments.report.reading import Contents, read_folders
from simdeck.experiments.report.tables import Table, aggregate_tables, main_table, speed_table, task_tables
from simdeck.experiments.scores import number
from simdeck.stored import Format, replacing, write_atomically

if TYPE_CHECKING:
    from simdeck.experiments.report.figures import Plot

REPORT = "report.html"
_LIST = "report.json"
_LIST_FORMAT = Format("the list of a report's files")
_OWN_FILE = re.compile(r"report\.html|figures/[\w.-]+\.pdf|tables/[\w.-]+\.(tex|csv)")
_PIXELS_PER_INCH = 165

Folder = str | os.PathLike[str]


@dataclass(frozen=True)
class Report:
    """A report that has been written."""

    page: Path
    """Its `report.html`, beside `figures/` and `tables/`."""
    comparison: Comparison
    problems: list[tuple[str, str]]
    """The cells that have no result and the folders that are unfinished, each with the cause."""


def report(folders: Folder | Iterable[Folder], out: Folder | None = None, **options: Any) -> Report:
    """Compare runs, trainings and suites, as `simdeck report` does.

    Args:
        folders: What to compare. Runs or trainings that differ only in their seeds count as one method.
        out: The folder to write, in which an earlier report is replaced. By default, a new one under `runs/`.
        options: Those of `ReportOptions`.

    Raises:
        ConfigError: If a folder holds no results, an option names what none has, or `out` has a file of the
            user's under a name that the report needs.

    >>> from simdeck.experiments.run import run
    >>> played = [run("nes_demo", [f"run.policy={name}"]) for name in ("random", "constant")]
    >>> report([each.folder for each in played], "paper").page.name
    'report.html'
    """
    chosen = ReportOptions.parse(**options)
    given = [folders] if isinstance(folders, str | os.PathLike) else folders
    paths = [Path(each).expanduser() for each in given]
    # `runs/*` may take in an earlier report.
    paths = [path for path in paths if not _is_only_a_report(path)]
    if not paths:
        raise ConfigError("give the folders of some runs, trainings or suites")
    contents = read_folders(paths, chosen.over)
    comparison = compare(contents.experiments, chosen)
    files = _Files().of(contents, comparison)
    folder = claim_folder(None, "report", _LIST) if out is None else Path(out).expanduser()
    _replace_report(folder, files)
    return Report(folder / REPORT, comparison, contents.problems)


@dataclass(frozen=True)
class _Picture:
    """A figure as the page shows it."""

    file: str
    caption: str
    source: str
    width_px: int


class _Files:
    """A report's files by their names, which are made in memory, so that bad input writes nothing."""

    def __init__(self) -> None:
        self._files: dict[str, bytes] = {}
        self._taken: set[str] = set()

    def of(self, contents: Contents, comparison: Comparison) -> dict[str, bytes]:
        title = ", ".join(dict.fromkeys(each.suite for each in contents.suites)) or "Report"
        sections = self._sections(comparison) if comparison.tasks else {"main": None}
        page = _template().render(title=title, contents=contents, **sections)
        return self._files | {REPORT: page.encode(errors="replace")}

    def _sections(self, comparison: Comparison) -> dict[str, Any]:
        from simdeck.experiments.report import figures, plots  # matplotlib is slow to import.

        aggregates, is_drawn = aggregate(comparison), figures.can_be_drawn(comparison)
        wanted: dict[str, Iterable[Plot]] = {
            "scores": figures.score_plots(comparison),
            "curves": figures.curve_plots(comparison, main=True),
            "aggregates": figures.aggregate_plots(comparison, aggregates) if aggregates else (),
            "others": figures.curve_plots(comparison, main=False),
        }
        with plots.paper_style():
            pictures = {
                name: list(map(self._picture, each if is_drawn else ())) for name, each in wanted.items()
            }
        tasks = comparison.tasks
        return {
            "main": self._table(main_table(comparison, aggregates)),
            "remarks": [(task.name, remark) for task in tasks for remark in ranking_remarks(task)],
            "pictures": pictures,
            "limits": None if is_drawn else (MOST_METHODS, figures.MOST_TASKS),
            "scales": _scales_text(comparison, aggregates) if aggregates else "",
            "aggregates": list(map(self._table, aggregate_tables(aggregates) if aggregates else ())),
            "tasks": {task.name: list(map(self._table, task_tables(comparison, task))) for task in tasks},
            "frames": {task.name: _frame(task) for task in tasks if is_drawn},
            "speed": self._table(speed_table(comparison)),
        }

    def _table(self, table: Table) -> tuple[str, Table]:
        stem = self._stem("tables", table.name)
        self._files[f"{stem}.tex"] = latex(table).encode(errors="replace")
        self._files[f"{stem}.csv"] = csv_text(table.records).encode(errors="replace")
        return stem, table

    def _picture(self, plot: "Plot") -> _Picture:
        from simdeck.experiments.report.plots import saved

        file = f"{self._stem('figures', plot.name)}.pdf"
        self._files[file] = saved(plot.figure, "pdf")
        source = _data_address("image/svg+xml", saved(plot.figure, "svg"))
        return _Picture(file, plot.caption, source, round(_PIXELS_PER_INCH * plot.figure.get_figwidth()))

    def _stem(self, folder: str, name: str) -> str:
        """A name that is safe in any file system, address and LaTeX command."""
        plain = f"{folder}/{re.sub(r'[^A-Za-z0-9_]+', '-', name).strip('-')[:80]}"
        stems = (plain if attempt == 1 else f"{plain}-{attempt}" for attempt in count(1))
        stem = next(each for each in stems if each.lower() not in self._taken)
        self._taken.add(stem.lower())
        return stem


def _is_only_a_report(folder: Path) -> bool:
    return (folder / _LIST).is_file() and not any((folder / each).exists() for each in (RESULTS, RUN_CONFIG))


def _scales_text(comparison: Comparison, aggregates: Aggregates) -> str:
    scales = [f"{task}: {number(low)} to {number(high)}" for task, (low, high) in aggregates.bounds.items()]
    text = f"Scores are normalised so that these ranges become 0 to 1. {'; '.join(scales)}."
    if missing := [name for name in comparison.methods if name not in aggregates.scores]:
        text += f" Left out, since they lack a task: {'; '.join(missing)}."
    counts = [{len(task) for task in scores} for scores in aggregates.scores.values()]
    if any(len(each) > 1 for each in counts):
        text += (
            " Where a method has more seeds on one task than on another, that task weighs more in its IQM."
        )
    if (fewest := min(map(min, counts))) == 1:
        text += " A method with one seed on some task has no intervals here."
    elif fewest < 10:
        text += " With fewer than ten seeds, a bootstrap's intervals tend to be too narrow."
    return text


def _frame(task: Task) -> str | None:
    files = [each.frame for each in task.experiments.values() if each.frame and each.frame.is_file()]
    return _data_address("image/png", files[-1].read_bytes()) if files else None


def _data_address(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"


@cache
def _template() -> Template:
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    return environment.from_string(Path(__file__).with_name("page.html").read_text(encoding="utf-8"))


def _replace_report(folder: Path, files: dict[str, bytes]) -> None:
    """`report.json` lists what a report has written, and only that is replaced or deleted."""
    listing, earlier = folder / _LIST, {REPORT} if (folder / RESULTS).is_file() else set()
    if listing.is_file() and listing.stat().st_size:
        earlier |= _LIST_FORMAT.read(listing, lambda data: set(filter(_OWN_FILE.fullmatch, data["files"])))
    if taken := sorted(name for name in files.keys() - earlier if os.path.lexists(folder / name)):
        raise ConfigError(f"{folder} has {', '.join(taken)}, which no report wrote; choose another folder")
    for parent in {(folder / name).parent for name in files}:
        parent.mkdir(parents=True, exist_ok=True)
    _write_list(listing, earlier | files.keys())
    for name, content in files.items():
        with replacing(folder / name) as partial:
            partial.write_bytes(content)
    for name in earlier - files.keys():
        (folder / name).unlink(missing_ok=True)
    _write_list(listing, files)


def _write_list(path: Path, names: Iterable[str]) -> None:
    write_atomically(
        path, json_text({"format": _LIST_FORMAT.number, "files": sorted(names)}, indent=1) + "\n"
    )
