"""The arguments, consoles and progress bar that the commands share."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Annotated

import typer
from rich import box
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn
from rich.table import Table

ConfigArgument = Annotated[
    str, typer.Argument(metavar="CONFIG", help="A YAML file, a preset, a registry name or a run folder.")
]
OverridesArgument = Annotated[
    list[str] | None, typer.Argument(metavar="[KEY=VALUE]...", help="Dotted overrides.", show_default=False)
]
OutOption = Annotated[
    Path | None, typer.Option(metavar="DIR", help="The folder to write. By default, a new one under runs/.")
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print only the result, as JSON.")]

_PIPED_WIDTH = 200


def console(*, stderr: bool = False) -> Console:
    """It reads no markup, so that users' text stays text."""
    width = None if (sys.stderr if stderr else sys.stdout).isatty() else _PIPED_WIDTH
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False, width=width)


def print_table(
    headers: tuple[str, ...], rows: Iterable[tuple[str, ...]], *, show_header: bool = True
) -> None:
    table = Table(box=box.SIMPLE_HEAD, show_header=show_header, show_edge=False, pad_edge=False)
    for header in headers:
        table.add_column(header, overflow="fold")
    for row in rows:
        table.add_row(*row)
    out = console()
    with out.capture() as captured:
        out.print(table)
    typer.echo("\n".join(line.rstrip() for line in captured.get().splitlines()))


@contextmanager
def progress_bar(label: str, total: int) -> Iterator[Callable[[int, str], None]]:
    """Yields a function of how much is done and a remark."""
    columns = (TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn())
    remark = TextColumn("{task.fields[remark]}", markup=False)
    with Progress(*columns, TimeRemainingColumn(), remark, console=console(stderr=True)) as progress:
        task = progress.add_task(label, total=total, remark="")
        yield lambda done, text: progress.update(task, completed=done, remark=text)


@contextmanager
def stdout_reserved() -> Iterator[None]:
    """Send to stderr whatever envs, libraries and workers print, so that stdout holds only the result."""
    sys.stdout.flush()
    saved = os.dup(1)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        sys.stdout.flush()
        os.dup2(saved, 1)
        os.close(saved)
