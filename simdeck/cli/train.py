"""The commands `simdeck train` and `simdeck export`."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from simdeck.cli.common import (
    ConfigArgument,
    JsonOption,
    OutOption,
    OverridesArgument,
    print_table,
    progress_bar,
    stdout_reserved,
    task_rows,
)
from simdeck.config.load import load_for_episodes
from simdeck.config.train import TrainOptions
from simdeck.experiments.folders import json_text

ResumeOption = Annotated[
    bool,
    typer.Option(
        "--resume", help="Go on from the last checkpoint in CONFIG or --out, or start in a new --out."
    ),
]


def train(
    config: ConfigArgument,
    overrides: OverridesArgument = None,
    out: OutOption = None,
    resume: ResumeOption = False,
    as_json: JsonOption = False,
) -> None:
    """Train an agent and write a run folder."""
    from simdeck.experiments import training

    with stdout_reserved():
        loaded = load_for_episodes(config, overrides)
        total = (loaded.train or TrainOptions()).steps
        with progress_bar(loaded.env.type, total) as show_progress:
            finished = training.train(
                config if resume and out is None else loaded,
                overrides if resume and out is None else None,
                out=out,
                resume=resume,
                on_progress=lambda steps, remark: show_progress(min(steps, total), remark),
            )
    if as_json:
        typer.echo(json_text(finished.summary))
    else:
        print_table(("", ""), _rows(finished.summary, finished.folder), show_header=False)


def export(
    run: Annotated[Path, typer.Argument(metavar="RUN", help="A training folder, or one of its checkpoints.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The file to write.")] = Path("policy.onnx"),
    best: Annotated[bool, typer.Option("--best", help="Take the best checkpoint, and not the last.")] = False,
    group: Annotated[str | None, typer.Option(help="With train.groups, whose policy to write.")] = None,
    imports: Annotated[
        list[str] | None, typer.Option("--import", help="A file or module that registers your own learner.")
    ] = None,
) -> None:
    """Write a trained policy, with its normaliser, as ONNX."""
    from simdeck.experiments.trained.export import export

    checkpoint: Literal["last", "best"] = "best" if best else "last"
    typer.echo(export(run, out, checkpoint=checkpoint, group=group, imports=tuple(imports or ())))


def _rows(summary: dict[str, Any], folder: Path) -> list[tuple[str, ...]]:
    rows: list[tuple[str, ...]] = [
        ("env", f"{summary['env']} on the {summary['engine']} engine"),
        *task_rows(summary),
        ("algorithm", f"{summary['library']} {summary['algorithm']}"),
        ("steps", f"{summary['steps']:,} in {summary['seconds']:,.0f} s"),
    ]
    if (last := summary["eval"]) and (best := summary["best_eval"]):
        rows += [
            ("mean return", f"{last['mean_return']:.4g} over {len(last['returns'])} episodes"),
            *((f"  {agent}", f"{mean:.4g}") for agent, mean in last.get("agent_mean_returns", {}).items()),
            *((name, f"{mean:.4g}") for name, mean in last["measures"].items()),
            ("best", f"{best['mean_return']:.4g} at step {best['steps']:,}"),
        ]
    return [*rows, ("folder", str(folder))]
