"""`simdeck convert`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from simdeck.config import load_file, write_yaml
from simdeck.envs.carla import macad
from simdeck.errors import ConfigError


def convert(file: Annotated[Path, typer.Argument(help="A macad-gym config, as JSON or YAML.")]) -> None:
    """Print the simdeck config that is equivalent to a macad-gym config."""
    original = load_file(file, macad.MacadConfig)
    try:
        config, notes = macad.convert(original)
    except ConfigError as error:
        raise ConfigError(f"{file}: {error}") from None
    sys.stdout.writelines(f"# {line}\n" for note in notes for line in note.splitlines())
    write_yaml(config, sys.stdout)
