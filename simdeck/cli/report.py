"""The command `report`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from simdeck.cli.common import OutOption, print_table
from simdeck.errors import ConfigError

if TYPE_CHECKING:
    from simdeck.experiments.report.comparison import Comparison


def report(
    folders: Annotated[list[Path], typer.Argument(metavar="FOLDER...", help="Runs, trainings and suites.")],
    out: OutOption = None,
    measure: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="What to compare. By default success or wins, or else return."),
    ] = None,
    minimise: Annotated[bool, typer.Option("--minimise", help="Less of --measure is better.")] = False,
    tasks_by: Annotated[
        list[str] | None, typer.Option(metavar="KEY", help="A key whose values make a task, such as config.")
    ] = None,
    bounds: Annotated[
        list[str] | None,
        typer.Option(metavar="TASK=LOW,HIGH", help="The scores that are normalised to 0 and 1."),
    ] = None,
    over: Annotated[Literal["steps", "time"], typer.Option(help="The curves' horizontal axis.")] = "steps",
    smooth: Annotated[
        float, typer.Option(min=0, max=1, help="The curves' moving average, as a share of their length.")
    ] = 0.1,
    name: Annotated[
        list[str] | None, typer.Option(metavar="OLD=NEW", help="Another name for a method, task or measure.")
    ] = None,
) -> None:
    """Compare results, and write a page, figures as PDF, and tables as LaTeX and CSV."""
    from simdeck.experiments.report import report

    written = report(
        folders,
        out,
        measure=measure,
        minimise=minimise,
        tasks_by=tasks_by or (),
        bounds={task: text.split(",") for task, text in _pairs("--bounds", bounds).items()},
        over=over,
        smooth=smooth,
        names=_pairs("--name", name),
    )
    print_comparison(written.comparison)
    for subject, _ in written.problems:
        typer.echo(typer.format_filename(subject))
    typer.echo(f"\nThe report is {typer.format_filename(written.page)}")


def print_comparison(comparison: "Comparison") -> None:
    """Print the table of methods by tasks, and the verdicts."""
    from simdeck.experiments.report.ranking import ranking_remarks
    from simdeck.experiments.report.tables import main_table

    if comparison.tasks:
        table = main_table(comparison, None)
        headings, *rows = (tuple(map(str, row)) for row in table.rows)
        print_table(headings, rows)
        typer.echo(f"{table.caption}\n")
    for task in comparison.tasks:
        for remark in ranking_remarks(task):
            typer.echo(f"{task.name}: {remark}")


def _pairs(option: str, texts: list[str] | None) -> dict[str, str]:
    """The last `=` parts each, since names such as `lr=0.1` have one too."""
    for text in texts or ():
        if "=" not in text:
            raise ConfigError(f"{option} {text}: write the name, then = and the value")
    return {name: value for name, _, value in (text.rpartition("=") for text in texts or ())}
