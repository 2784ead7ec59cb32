"""The command `run`."""

from collections.abc import Iterator
from pathlib import Path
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
    task_rows,
)
from simdeck.config.load import load_for_episodes
from simdeck.experiments import run as experiment
from simdeck.experiments.episode import EpisodeResult
from simdeck.experiments.folders import json_text
from simdeck.experiments.scores import AgentScore, Estimate, alike_agents, estimate_text, measures_text

_MOST_LISTED_AGENTS = 8


def run(
    config: ConfigArgument,
    overrides: OverridesArgument = None,
    out: OutOption = None,
    as_json: JsonOption = False,
) -> None:
    """Play episodes and write a run folder. Given its --out again, a run that was stopped goes on."""
    played, total_return = 0, 0.0
    with stdout_reserved():
        loaded = load_for_episodes(config, overrides)
        with progress_bar(loaded.env.type, loaded.run.episodes) as show_progress:

            def count(result: EpisodeResult) -> None:
                nonlocal played, total_return
                played, total_return = played + 1, total_return + result.raw_return
                show_progress(played, f"mean return {total_return / played:.4g}")

            finished = experiment.run(loaded, out=out, on_episode=count)
    if as_json:
        typer.echo(json_text(finished.summary))
    else:
        print_table(("", ""), _rows(finished.summary, finished.folder), show_header=False)


def _rows(summary: dict[str, Any], folder: Path) -> Iterator[tuple[str, str]]:
    returns = summary["returns"]
    agents = {name: AgentScore(**score) for name, score in summary.get("agents", {}).items()}
    yield "env", f"{summary['env']} on the {summary['engine']} engine"
    yield from task_rows(summary)
    if isinstance(summary["policy"], str):
        yield "policy", summary["policy"]
    yield "episodes", f"{summary['episodes']}, {summary['steps']:,} steps"
    if len(scored := [name for name, score in agents.items() if score.scored]) < len(agents):
        yield "scored agents", ", ".join(scored)
    spread = f"sd {np.std(returns):.3g}, from {min(returns):.4g} to {max(returns):.4g}"
    yield "mean return", f"{summary['mean_return']:.4g} ({spread})"
    for name, mean in summary["measures"].items():
        yield name, estimate_text(Estimate(value=mean, interval=summary["measure_intervals"][name]))
    alike = alike_agents(agents)
    is_crowd = len(alike) > _MOST_LISTED_AGENTS and isinstance(summary["policy"], str)
    if is_crowd:
        yield "agents", f"{len(agents)}; summary.json has the score of each"
    else:
        for name, score in alike.items():
            measures = measures_text({"return": score.mean_return, **score.measures})
            yield f"  {name}", f"{score.policy}: {measures}"
    if summary["steps_per_second"] is not None:
        yield "steps per second", f"{summary['steps_per_second']:,.0f}"
    yield "digest", summary["digest"][:16]
    yield "folder", str(folder)
