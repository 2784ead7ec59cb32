"""The commands, and how errors become exit codes."""

import sys
import warnings
from collections.abc import Callable, Sequence
from functools import wraps
from typing import Annotated, Any, NoReturn

import typer

from simdeck import __version__
from simdeck.cli import audit, bench, configs, doctor, replay, report, run, train
from simdeck.errors import BadResultError, ConfigError, SimulatorError, UnavailableError
from simdeck.registry import ENV_REGISTRY, import_object
from simdeck.registry.backends import declared_by_backends

FAILED = 1
BAD_INPUT = 2
INTERRUPTED = 130

COMMANDS: dict[str, Callable[..., None]] = {
    "list": configs.list_names,
    "show": configs.show,
    "check": configs.check,
    "audit": audit.audit,
    "schema": configs.schema,
    "doctor": doctor.doctor,
    "run": run.run,
    "replay": replay.replay,
    "train": train.train,
    "export": train.export,
    "bench": bench.bench,
    "report": report.report,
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
        commands = _declared_commands() | commands
    for name, command in commands.items():
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command(name)(_reporting_interrupts(command))
    return app


def _declared_commands() -> dict[str, Any]:
    """The commands of backends and plugins.

    The first to take a name keeps it, and built-in backends are first.
    """
    records = {**declared_by_backends(), **ENV_REGISTRY.records()}.values()
    paths: dict[str, str] = {}
    for record in records:
        for name, path in getattr(record, "commands", {}).items():
            if paths.setdefault(name, path) != path or name in COMMANDS:
                warnings.warn(
                    f"the name of the command {name} ({path}) is taken, so it is left out", stacklevel=1
                )
    return {name: _command(path) for name, path in paths.items()}


def _command(path: str) -> Any:
    try:
        return import_object(path)
    except Exception as error:  # One broken plugin must not stop the other commands.
        problem = f"{path} cannot be loaded: {error}"

    def broken(arguments: Annotated[list[str] | None, typer.Argument()] = None) -> None:
        """This command cannot be loaded; run it to see why."""
        raise UnavailableError(problem)

    return broken


def _options(
    version: Annotated[
        bool, typer.Option("--version", help="Print the version.", callback=lambda on: _print_version(on))
    ] = False,
) -> None:
    """One YAML builds, runs, trains on and benchmarks an env from any of four simulators."""


def _print_version(asked: bool) -> None:
    if asked:
        typer.echo(f"simdeck {__version__}")
        raise typer.Exit


def _reporting_interrupts(command: Callable[..., None]) -> Callable[..., None]:
    """The command, printing an interrupt's note on what was kept, which typer would swallow."""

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
