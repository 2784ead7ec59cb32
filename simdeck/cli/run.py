"""`run`."""

from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
import typer

from simdeck.cli.common import (
    ConfigArgument,
    JsonOption,
    OutOption,
    OverridesArgument,
    print_table,
    progress_bar,
    stdout_reserved,
)
from simdeck.config import load_config
from simdeck.experiments import run as experiment
from simdeck.experiments.episode import EpisodeResult
from simdeck.experiments.folders import json_text


def run(
    config: ConfigArgument,
    overrides: OverridesArgument = None,
    out: OutOption = None,
    as_json: JsonOption = False,
) -> None:
    """Play episodes and write a run folder."""
    returns: list[float] = []
    with stdout_reserved():
        loaded = load_config(config, overrides)
        with progress_bar(loaded.env.type, loaded.run.episodes) as show_progress:

            def count(result: EpisodeResult) -> None:
                returns.append(result.raw_return)
                show_progress(len(returns), f"mean return {fmean(returns):.4g}")

            finished = experiment.run(loaded, out=out, on_episode=count)
    if as_json:
        typer.echo(json_text(finished.summary))
    else:
        print_table(("", ""), _rows(finished.summary, finished.folder), show_header=False)


def _rows(summary: dict[str, Any], folder: Path) -> list[tuple[str, ...]]:
    returns = summary["returns"]
    spread = f"sd {np.std(returns):.3g}, from {min(returns):.4g} to {max(returns):.4g}"
    return [
        ("env", f"{summary['env']} on the {summary['engine']} engine"),
        ("policy", summary["policy"]),
        ("episodes", f"{summary['episodes']}, {summary['steps']:,} steps"),
        ("mean return", f"{summary['mean_return']:.4g} ({spread})"),
        *((f"  {agent}", f"{mean:.4g}") for agent, mean in summary.get("agent_mean_returns", {}).items()),
        *((name, f"{mean:.4g}") for name, mean in summary["measures"].items()),
        ("steps per second", f"{summary['steps_per_second']:,.0f}"),
        ("digest", summary["digest"][:16]),
        ("folder", str(folder)),
    ]
