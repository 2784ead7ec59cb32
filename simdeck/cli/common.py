"""The arguments, consoles and progress bar that the commands share."""

import os
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager, redirect_stdout, suppress
from datetime import timedelta
from pathlib import Path
from typing import Annotated, Any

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
_FIRST_LINE_GAP_S, _LONGEST_LINE_GAP_S = 5.0, 60.0


def console(*, stderr: bool = False) -> Console:
    """A rich console that reads no markup, so that users' text stays text."""
    width = None if (sys.stderr if stderr else sys.stdout).isatty() else _PIPED_WIDTH
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False, width=width)


def print_table(
    headers: tuple[str, ...], rows: Iterable[tuple[str, ...]], *, show_header: bool = True
) -> None:
    """Print rows of text in columns. A file name that is not UTF-8 is shown with replacement marks."""
    table = Table(box=box.SIMPLE_HEAD, show_header=show_header, show_edge=False, pad_edge=False)
    for header in headers:
        table.add_column(header, overflow="fold")
    for row in rows:
        table.add_row(*map(typer.format_filename, row))
    out = console()
    with out.capture() as captured:
        out.print(table)
    typer.echo("\n".join(line.rstrip() for line in captured.get().splitlines()))


@contextmanager
def progress_bar(label: str, total: int) -> Iterator[Callable[[int, str], None]]:
    """Show progress on stderr: as a bar on a terminal, and otherwise as a plain line now and then.

    Yields a function of how much is done and a remark.
    """
    if not sys.stderr.isatty():
        with closing(_ProgressLines(label, total)) as lines:
            yield lines.update
        return
    columns = (TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn())
    remark = TextColumn("{task.fields[remark]}", markup=False)
    with Progress(*columns, TimeRemainingColumn(), remark, console=console(stderr=True)) as progress:
        task = progress.add_task(label, total=total, remark="")
        yield lambda done, text: progress.update(task, completed=done, remark=text)


class _ProgressLines:
    """Progress for a log file: a line at the start and the end, and lines at growing intervals between."""

    def __init__(self, label: str, total: int) -> None:
        self._label, self._total = label, total
        self._state = self._printed = (0, "")
        self._started = time.monotonic()
        self._print()

    def update(self, done: int, remark: str) -> None:
        self._state = done, remark
        if time.monotonic() >= self._due:
            self._print()

    def close(self) -> None:
        if self._state != self._printed:
            self._print()

    def _print(self) -> None:
        done, remark = self._printed = self._state
        elapsed_s = time.monotonic() - self._started
        self._due = self._started + elapsed_s + min(max(elapsed_s, _FIRST_LINE_GAP_S), _LONGEST_LINE_GAP_S)
        line = f"{self._label}: {done:,}/{self._total:,} after {timedelta(seconds=round(elapsed_s))}"
        with suppress(OSError):  # A full log disk or a closed terminal must not end the work.
            print(f"{line}, {remark}" if remark else line, file=sys.stderr, flush=True)  # noqa: T201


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


def task_rows(summary: dict[str, Any]) -> list[tuple[str, str]]:
    """The rows that name a summary's reward, and any mend that is turned off."""
    rows = {"reward": summary["reward"], "mends off": ", ".join(summary["mends_off"])}
    return [(name, text) for name, text in rows.items() if text]
