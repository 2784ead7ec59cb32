"""`simdeck nes`. The emulators and OpenCV are imported late, so that the help is quick."""

import dataclasses
import json
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from simdeck.config import Spec, load_config
from simdeck.envs.nes import catalog
from simdeck.envs.nes.options import NesOptions

if TYPE_CHECKING:
    from simdeck.envs.nes.env import NesEnv

app = typer.Typer(help="Tools for the NES.", no_args_is_help=True)

RomPath = Annotated[Path, typer.Argument(help="The ROM.")]
Overrides = Annotated[
    list[str] | None,
    typer.Argument(help="Such as env.game=mine.yaml or env.engine=native.", show_default=False),
]
ConfigName = Annotated[
    str, typer.Option(help="The preset or file that gives the env's options and wrappers.")
]
StartsFolder = Annotated[Path, typer.Option(help="The folder for the starts that the key S saves.")]


@app.command()
def compare(
    rom: RomPath,
    overrides: Overrides = None,
    config: ConfigName = "nes_rom",
    frames: Annotated[int, typer.Option(min=1, help="How many frames to play.")] = 3000,
    seed: Annotated[int, typer.Option(min=0, help="Seeds the input and the starts.")] = 0,
    picture: Annotated[
        Path | None, typer.Option(help="A PNG file for the first pictures that differ.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the result as JSON.")] = False,
) -> None:
    """Play the native engine and FCEUmm with the same input, and say how long they agree."""
    from simdeck.envs.nes.tools import commands, compare

    agreement = compare.compare(_load(rom, config, overrides)[0], frames, seed)
    result = dataclasses.asdict(agreement)
    pictures = result.pop("first_pictures")
    typer.echo(json.dumps(result) if as_json else compare.report(agreement))
    if picture and pictures is not None:
        commands.write_png(picture, pictures)


@app.command()
def play(
    rom: RomPath, overrides: Overrides = None, config: ConfigName = "nes_rom", out: StartsFolder = Path()
) -> None:
    """Play with the keyboard, see what an agent would see and earn, and save starts."""
    from simdeck.envs.nes.tools import window

    options, wrappers = _load(rom, config, overrides)
    with _open(options) as env:
        window.play(window.Window(env, False, out, typer.echo), wrappers)


@app.command()
def search(
    rom: RomPath,
    overrides: Overrides = None,
    config: ConfigName = "nes_rom",
    script: Annotated[Path | None, typer.Option(help="A file of commands, in place of the window.")] = None,
    out: StartsFolder = Path(),
) -> None:
    """Find where a game keeps a number, by how its RAM changes."""
    from simdeck.envs.nes.tools import commands, window

    options, _ = _load(rom, config, overrides)
    game = catalog.choose(options.game, options.rom, has_own_reward=True)[0]
    with _open(NesOptions.parse(options, game=game.model_copy(update={"done": None}))) as env:
        if script is None:
            window.play(window.Window(env, True, out, typer.echo), ())
            return
        env.reset(seed=0)
        for answer in commands.Commands(env).run_script(script):
            typer.echo(answer)


def _load(rom: Path, config: str, overrides: list[str] | None) -> tuple[NesOptions, list[Spec]]:
    warnings.filterwarnings("ignore", catalog.NO_REWARD)  # These tools are for such games.
    loaded = load_config(config, overrides or [])
    return NesOptions.parse(loaded.env.options, rom=rom), list(loaded.wrappers)


def _open(options: NesOptions) -> "NesEnv":
    from simdeck.envs.nes.env import NesEnv

    return NesEnv(options, actions="buttons", players=1, max_steps=None, render_mode="rgb_array")
