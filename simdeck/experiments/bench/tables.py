"""Results as rows: for the terminal, and as CSV."""

import csv
import io
import re
from collections.abc import Iterable
from typing import Any

from simdeck.experiments.bench.results import RESULTS_FORMAT, CellResult, Measurement, Results
from simdeck.experiments.scores import Estimate, alike_agents, estimate_text, measures_text, number

AGENT_HEADINGS = ("agent", "policy", "mean return", "measures")
# A spreadsheet runs text that starts with one of these as a formula.
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_NEGATIVE_NUMBER = re.compile(r"-[\d.]+(e-?\d+)?")


def figures(measured: Measurement) -> dict[str, str]:
    """A cell's figures as people read them, by heading."""
    episodes, seeds = len(measured.episodes.returns), len(measured.trainings)
    return {
        "engine": measured.engine,
        "episodes": f"{seeds} × {episodes // seeds}" if seeds else str(episodes),  # noqa: RUF001
        "mean return": estimate_text(measured.mean_return),
        "IQM return": estimate_text(measured.iqm_return),
        "length": number(measured.mean_length),
        "measures": measures_text(measured.measure_estimates()),
        "steps/s": number(measured.steps_per_second),
        "reset ms": number(measured.reset_ms),
        "step ms p50/95/99": " / ".join(map(number, measured.step_ms.values())),
        "peak MB": number(measured.peak_memory_mb),
    }


def agent_rows(measured: Measurement) -> list[tuple[str, ...]]:
    """A row under `AGENT_HEADINGS` for each agent of a multi-agent cell, or for those that are alike."""
    return [
        (
            name if agent.scored else f"{name} (not scored)",
            agent.policy,
            estimate_text(agent.mean_return),
            measures_text(agent.measures),
        )
        for name, agent in alike_agents(measured.agents).items()
    ]


def cells_csv(results: Results) -> str:
    """A row for each cell."""
    return csv_text(map(_cell_row, results.cells))


def curves_csv(results: Results) -> str:
    """A row for each point of each seed's learning curves; empty if nothing was trained."""
    return csv_text(
        _identity(cell)
        | {"seed": training.seed, **point.model_dump(exclude={"measures"})}
        | {f"measures.{name}": value for name, value in point.measures.items()}
        for cell in results.cells
        for training in (cell.measurement.trainings if cell.measurement else ())
        for point in training.curve
    )


def csv_text(rows: Iterable[dict[str, Any]]) -> str:
    """Rows with any keys as CSV, in which no text is a spreadsheet's formula."""
    safe = [{_as_text(name): _as_text(value) for name, value in row.items()} for row in rows]
    headings = list(dict.fromkeys(name for row in safe for name in row))
    text = io.StringIO()
    writer = csv.DictWriter(text, headings, lineterminator="\n")
    if safe:
        writer.writeheader()
        writer.writerows(safe)
    return text.getvalue()


def _identity(cell: CellResult, *more_fields: str) -> dict[str, Any]:
    fields = cell.model_dump(include={"name", "config", "policy", *more_fields})
    matrix = {f"matrix.{key}": each for key, each in cell.matrix.items()}
    return {"format": RESULTS_FORMAT.number, **fields, **matrix}


def _cell_row(cell: CellResult) -> dict[str, Any]:
    row = _identity(cell, "status", "cause")
    if not (measured := cell.measurement):
        return row
    row |= {"env": measured.env, "engine": measured.engine, "episodes": len(measured.episodes.returns)}
    row |= with_bounds({"mean_return": measured.mean_return, "iqm_return": measured.iqm_return})
    row |= measured.model_dump(
        include={"mean_length", "steps_per_second", "reset_ms", "peak_memory_mb", "digest"}
    )
    row |= {f"step_ms_{rank}": value for rank, value in measured.step_ms.items()}
    row |= with_bounds(measured.measure_estimates(), "measures.")
    for name, agent in measured.agents.items():
        row |= with_bounds({"mean_return": agent.mean_return}, f"agents.{name}.")
        row |= with_bounds(agent.measures, f"agents.{name}.measures.")
    return row | ({"trained_seeds": len(measured.trainings)} if measured.trainings else {})


def with_bounds(estimates: dict[str, Estimate], prefix: str = "") -> dict[str, float | None]:
    """Three columns for each estimate: its name, and that with `_low` and with `_high`."""
    columns: dict[str, float | None] = {}
    for name, each in estimates.items():
        low, high = each.interval or (None, None)
        columns |= {f"{prefix}{name}": each.value, f"{prefix}{name}_low": low, f"{prefix}{name}_high": high}
    return columns


def _as_text(value: Any) -> Any:
    is_formula = isinstance(value, str) and value.lstrip(" ").startswith(_FORMULA_STARTS)
    return f"'{value}" if is_formula and not _NEGATIVE_NUMBER.fullmatch(value) else value
