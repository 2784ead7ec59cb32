"""`simdeck convert` and `simdeck carla-check`."""

import json
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from simdeck.config import load_config, load_file, write_yaml
from simdeck.envs.carla import macad
from simdeck.envs.carla.options import CarlaOptions
from simdeck.envs.carla.record import RECORDS
from simdeck.errors import ConfigError
from simdeck.stored import Format, write_atomically


def convert(file: Annotated[Path, typer.Argument(help="A macad-gym config, as JSON or YAML.")]) -> None:
    """Print the simdeck config that is equivalent to a macad-gym config."""
    original = load_file(file, macad.MacadConfig)
    try:
        config, notes = macad.convert(original)
    except ConfigError as error:
        raise ConfigError(f"{file}: {error}") from None
    sys.stdout.writelines(f"# {line}\n" for note in notes for line in note.splitlines())
    write_yaml(config, sys.stdout)


def carla_check(
    overrides: Annotated[
        list[str] | None,
        typer.Argument(help="The server's options, as env.engine=attach env.server.port=2000."),
    ] = None,
    out: Annotated[Path, typer.Option(help="Where the report goes.")] = Path("carla-report.json"),
) -> None:
    """Check the CARLA adapter against a server, and write a report. The server's town is replaced."""
    if out.exists():  # Only an earlier report is replaced.
        Format("a report of carla-check").read(out, lambda earlier: (earlier["doctor"], earlier["checks"]))
    env = {"type": "carla_multi", "scenarios": "DEMO_JUNCTION", "camera": "none"}
    options = CarlaOptions.parse(load_config({"env": env}, overrides or []).env.options)
    if options.engine == "native":
        raise ConfigError("carla-check compares native with a server; choose launch, attach or standin")
    RECORDS["carla_multi"].engine(options.model_dump()).require()
    from simdeck.envs.carla.server_check import run_checks

    report: dict[str, Any] = {}
    for result in run_checks(options, report):
        write_atomically(out, json.dumps(report, indent=2) + "\n")
        details = ", ".join(
            f"{key} {value}" for key, value in result.items() if key not in ("name", "passed")
        )
        typer.echo(f"{'ok    ' if result['passed'] else 'FAILED'} {result['name']}: {details}")
    typer.echo(f"The report is in {out}.")
    raise typer.Exit(0 if all(each["passed"] for each in report["checks"]) else 1)
