"""`simdeck sc2`. Its help must show where StarCraft II's packages are missing, so they are imported late."""

from pathlib import Path
from typing import Annotated, Any

import typer

from simdeck.config import load_file
from simdeck.envs.sc2.options import DatasetOptions
from simdeck.registry import ENV_REGISTRY

app = typer.Typer(help="Tools for StarCraft II.", no_args_is_help=True)


@app.command()
def dataset(
    replays: Annotated[list[Path], typer.Argument(help="Replay files, or folders of them.")],
    out: Annotated[Path, typer.Option(help="The dataset's folder. An existing dataset is added to.")],
    players: Annotated[str | None, typer.Option(help="all (the default), winners, 1 or 2.")] = None,
    engine: Annotated[str | None, typer.Option(help="launch (the default), attach or standin.")] = None,
    spatial_size: Annotated[
        tuple[int, int] | None, typer.Option(metavar="HEIGHT WIDTH", help="The grid; 152 160 by default.")
    ] = None,
    options: Annotated[
        Path | None, typer.Option(help="A YAML file of further options, such as game_dir and feature.")
    ] = None,
) -> None:
    """Read replays through the game, and write their steps and z for imitation learning."""
    chosen: dict[str, Any] = load_file(options, DatasetOptions).model_dump() if options else {}
    if players is not None:
        chosen["players"] = int(players) if players.isdecimal() else players
    if engine is not None:
        chosen["engine"] = engine
    if spatial_size is not None:
        chosen["feature"] = chosen.get("feature", {}) | {"spatial_size": spatial_size}
    parsed = DatasetOptions.parse(chosen)
    ENV_REGISTRY.record("sc2").engines[0].requires.require("simdeck sc2 dataset")
    from simdeck.envs.sc2.replays.convert import write_dataset

    steps = write_dataset(replays, out, parsed, progress=lambda line: typer.echo(line, err=True))
    games = len(steps.games)
    typer.echo(f"{out}: {len(steps)} steps from {games} game{'s' * (games != 1)}")
