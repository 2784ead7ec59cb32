"""The command `replay`."""

from pathlib import Path
from typing import Annotated

import typer

from simdeck.cli.common import OverridesArgument, print_table, stdout_reserved
from simdeck.experiments.scores import number


def replay(
    run: Annotated[
        Path, typer.Argument(metavar="RUN", help="A run; or a training or a checkpoint, for its evaluation.")
    ],
    overrides: OverridesArgument = None,
    episode: Annotated[
        int | None, typer.Option(min=0, help="By default the first that went wrong, or else the first.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The video. By default, episode-NNNN.mp4.")
    ] = None,
    show_observations: Annotated[
        bool, typer.Option("--show-observations", help="Show what the agents observe, beside the scene.")
    ] = False,
) -> None:
    """Play one episode again and film it. With overrides, the same start under those is filmed beside it."""
    from simdeck.experiments import replay as replays

    with stdout_reserved():
        done = replays.replay(run, episode, overrides, out=out, show_observations=show_observations)
    recording = done.recording
    played = {"replayed": done.again} | ({"with overrides": done.changed} if done.changed else {})
    rows = [
        ("steps", *(str(each.steps) for each in played.values())),
        ("return", *(number(each.raw_return) for each in played.values())),
    ]
    for name in dict.fromkeys(name for each in played.values() for name in each.measures):
        values = [each.measures.get(name) for each in played.values()]
        rows.append((name, *("" if value is None else number(value) for value in values)))
    rows.append(("digest", *(each.digest[:16] for each in played.values())))
    print_table((f"episode {recording.episode}", *played), rows)
    typer.echo(f"\nThe video is {typer.format_filename(done.video)}")
    if done.changed and done.changed.choice != done.again.choice:
        typer.echo(f"The overrides change the start, from {done.again.choice} to {done.changed.choice}.")
    compared = "digest" if recording.digest else "return"
    if done.exact:
        typer.echo(f"It has the recorded {compared}.")
        return
    causes = recording.causes_of_difference() or ["the env or the policy may draw numbers that no seed fixes"]
    problem = f"The {compared} differs, so this is not the recorded episode, whose return was"
    typer.echo("\n  ".join([f"{problem} {number(recording.raw_return)}:", *causes]), err=True)
    raise typer.Exit(1)
