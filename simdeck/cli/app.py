"""The commands, and how errors become exit codes."""

import sys
import warnings
from collections.abc import Callable, Sequence
from functools import wraps
from importlib import metadata
from typing import Annotated, Any, NoReturn

import typer

from simdeck.cli import bench, configs, doctor, run, train
from simdeck.errors import BadResultError, ConfigError, SimulatorError, UnavailableError
from simdeck.registry import import_object
from simdeck.registry.backends import declared_by_backends

FAILED = 1
BAD_INPUT = 2
INTERRUPTED = 130

COMMANDS: dict[str, Callable[..., None]] = {
    "list": configs.list_names,
    "show": configs.show,
    "check": configs.check,
    "schema": configs.schema,
    "doctor": doctor.doctor,
    "run": run.run,
    "train": train.train,
    "bench": bench.bench,
}


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    sys.path.append("")  # So that `imports` and import paths find a module in the current folder.
    warnings.formatwarning = lambda message, *_, **__: f"warning: {message}\n"
    try:
        _app(arguments)(arguments, prog_name="simdeck")
    except (ConfigError, UnavailableError) as error:
        _exit(error, BAD_INPUT)
    except (SimulatorError, BadResultError, OSError) as error:
        _exit(error, FAILED)
    except KeyboardInterrupt as error:
        _exit(error, getattr(error, "exit_code", INTERRUPTED))
    sys.exit(0)


def _app(arguments: list[str]) -> typer.Typer:
    app = typer.Typer(
        no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None
    )
    app.callback()(_options)
    commands: dict[str, Any] = dict(COMMANDS)
    if not arguments or arguments[0] not in COMMANDS:  # A backend's commands cost their imports.
        for record in declared_by_backends().values():
            commands |= {name: import_object(path) for name, path in record.commands.items()}
    for name, command in commands.items():
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command(name)(_reporting_interrupts(command))
    return app


def _options(
    version: Annotated[
        bool, typer.Option("--version", help="Print the version.", callback=lambda on: _print_version(on))
    ] = False,
) -> None:
    """One YAML builds, runs, trains on and benchmarks an env from any of four simulators."""


def _print_version(asked: bool) -> None:
    if asked:
        typer.echo(f"simdeck {metadata.version('simdeck')}")
        raise typer.Exit


def _reporting_interrupts(command: Callable[..., None]) -> Callable[..., None]:
    """typer would swallow the interrupt, and with it the note on what was kept."""

    @wraps(command)
    def reporting(*arguments: Any, **options: Any) -> None:
        try:
            command(*arguments, **options)
        except KeyboardInterrupt as error:
            _exit(error, getattr(error, "exit_code", INTERRUPTED))

    return reporting


def _exit(error: BaseException, code: int) -> NoReturn:
    typer.echo("\n".join([str(error) or "interrupted", *getattr(error, "__notes__", ())]), err=True)
    sys.exit(code)
