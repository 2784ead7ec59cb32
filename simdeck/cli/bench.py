"""The command `bench`."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from simdeck.cli.common import (
    JsonOption,
    OutOption,
    OverridesArgument,
    console,
    print_table,
    progress_bar,
    stdout_reserved,
)
from simdeck.cli.report import print_comparison
from simdeck.config import load_config
from simdeck.config.vector import RayOptions
from simdeck.errors import ConfigError
from simdeck.experiments.folders import json_text

if TYPE_CHECKING:
    from simdeck.experiments.bench.compare import Change
    from simdeck.experiments.bench.results import Results

_PROFILE_S = 5.0
_PROFILE_FORMAT = 1
_WIDE_TERMINAL = 170
_MAIN_FIGURES = ("engine", "mean return", "measures", "steps/s")


def bench(
    suite: Annotated[
        str | None,
        typer.Argument(metavar="[SUITE]", help="A suite's file or name, or one config. By default, `quick`."),
    ] = None,
    overrides: OverridesArgument = None,
    out: OutOption = None,
    as_json: JsonOption = False,
    compare: Annotated[
        Path | None, typer.Option(metavar="OLD", help="Earlier results, to show what changed beyond noise.")
    ] = None,
    fail_if_worse: Annotated[
        bool, typer.Option("--fail-if-worse", help="Exit with 1 if --compare finds something worse.")
    ] = False,
    tolerance: Annotated[
        float | None,
        typer.Option(min=0, help="The share by which speed and memory may drift. [default: 0.25]"),
    ] = None,
    ray: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run the cells on this Ray cluster.")
    ] = None,
    profile: Annotated[
        bool, typer.Option("--profile", help="Show where a step's time goes, for one config.")
    ] = False,
) -> None:
    """Measure a suite of configs, or train a sweep, and write a report. Given its --out again, it resumes."""
    from simdeck.experiments.bench import compare as comparison
    from simdeck.experiments.bench.results import read_results
    from simdeck.experiments.bench.runner import count_jobs, run_suite
    from simdeck.experiments.bench.suite import DEFAULT_SUITE, load_suite

    if suite and "=" in suite and not Path(suite).exists():
        overrides = [suite, *(overrides or ())]
        suite = None
    if compare is None and (fail_if_worse or tolerance is not None):
        raise ConfigError("--fail-if-worse and --tolerance go with --compare")
    if profile:
        if suite is None or out or compare or ray:
            raise ConfigError("--profile takes a config, its overrides and --json, and nothing else")
        _profile(suite, overrides, as_json)
        return
    old = read_results(compare) if compare else None
    loaded = load_suite(suite or DEFAULT_SUITE, overrides)
    if old:
        comparison.require_same_tasks(old, loaded)
    if ray:
        loaded = replace(loaded, ray=RayOptions.parse(loaded.ray, address=ray))
    with stdout_reserved(), progress_bar(loaded.name, count_jobs(loaded)) as show_progress:
        folder, results = run_suite(loaded, out, show_progress)
    drift = comparison.DEFAULT_TOLERANCE if tolerance is None else tolerance
    changes = comparison.compare(old, results, drift) if old else None
    if as_json:
        extra = {} if changes is None else {"changes": [asdict(change) for change in changes]}
        typer.echo(json_text(results.model_dump() | extra))
    else:
        _print_results(folder, results)
        if changes is not None:
            _print_changes(changes)
        typer.echo(f"\nThe report is {typer.format_filename(folder / 'report.html')}")
    statuses = {cell.status for cell in results.cells}
    worse = fail_if_worse and any(change.verdict == "worse" for change in changes or ())
    raise typer.Exit(int(worse or "failed" in statuses or "ok" not in statuses))


def _print_results(folder: Path, results: "Results") -> None:
    from simdeck.experiments.bench.tables import AGENT_HEADINGS, agent_rows, figures
    from simdeck.experiments.report import ReportOptions
    from simdeck.experiments.report.comparison import compare
    from simdeck.experiments.report.reading import read_folders

    measured = {cell.name: cell.measurement for cell in results.cells if cell.measurement}
    if rows := {name: figures(each) for name, each in measured.items()}:
        every = tuple(next(iter(rows.values())))
        rest = tuple(heading for heading in every if heading not in _MAIN_FIGURES)
        tables = [every] if console().width >= _WIDE_TERMINAL else [rest, _MAIN_FIGURES]
        for headings in tables:
            lines = [(name, *(row[heading] for heading in headings)) for name, row in rows.items()]
            print_table(("cell", *headings), lines)
            typer.echo()
    if agents := [(name, *row) for name, each in measured.items() for row in agent_rows(each)]:
        print_table(("cell", *AGENT_HEADINGS), agents)
        typer.echo()
    print_comparison(compare(read_folders([folder], "steps").experiments, ReportOptions()))
    for cell in results.cells:
        if not cell.measurement:
            typer.echo(f"{cell.name}: {cell.status}: " + "\n    ".join((cell.cause or "").splitlines()))


def _print_changes(changes: "list[Change]") -> None:
    if changes:
        print_table(("cell", "figure", "old", "new", ""), [tuple(asdict(each).values()) for each in changes])
    else:
        typer.echo("Nothing changed beyond noise.")


def _profile(config: str, overrides: list[str] | None, as_json: bool) -> None:
    from simdeck.experiments.bench.profile import profile

    with stdout_reserved():
        found = profile(load_config(config, overrides), _PROFILE_S)
    total_s = sum(spent for _, spent in found.step_s)
    if as_json:
        parts = [{"name": name, "ms": 1000 * spent} for name, spent in found.step_s]
        summary = {
            "format": _PROFILE_FORMAT,
            "steps": found.steps,
            "parts": parts,
            "reset_ms": 1000 * found.reset_s,
            "unbatched_by": found.unbatched_by,
        }
        typer.echo(json_text(summary))
        return
    rows = [
        (name, f"{1000 * spent:.3f}", f"{spent / total_s:.1%}", "█" * round(30 * spent / total_s))
        for name, spent in found.step_s
    ]
    print_table(("part", "ms a step", "share", ""), [*rows, ("total", f"{1000 * total_s:.3f}", "", "")])
    typer.echo(f"\nMeans of {found.steps:,} random steps. A reset takes {1000 * found.reset_s:.3g} ms.")
    typer.echo("An env in this process, as `make` builds it, has no transport.")
    if found.unbatched_by:
        typer.echo(
            "The engine can step many envs in one call, but a vector env steps them singly because of "
            f"{' and '.join(found.unbatched_by)}."
        )
    elif found.unbatched_by is not None:
        typer.echo("A vector env steps these envs many at a time, which is faster than this single one.")
