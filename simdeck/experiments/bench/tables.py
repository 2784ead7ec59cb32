"""Results as rows: for the terminal and the report, and as CSV."""

import csv
import io
import re
from typing import Any

from simdeck.experiments.bench.results import FORMAT, CellResult, Estimate, Measurement, Results

# A spreadsheet runs text that starts with one of these as a formula.
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_NEGATIVE_NUMBER = re.compile(r"-[\d.]+(e-?\d+)?")


def number(value: float) -> str:
    """Three significant digits, with no exponent for the usual sizes."""
    return f"{value:,.0f}" if 999.5 <= abs(value) < 1e9 else f"{value:.3g}"


def estimate_text(estimate: Estimate) -> str:
    interval = f" [{', '.join(map(number, estimate.interval))}]" if estimate.interval else ""
    return number(estimate.value) + interval


def figures(measured: Measurement) -> dict[str, str]:
    """A cell's figures as people read them, by heading."""
    return {
        "engine": measured.engine,
        "episodes": str(len(measured.episodes.returns)),
        "mean return": estimate_text(measured.mean_return),
        "IQM return": estimate_text(measured.iqm_return),
        "length": number(measured.mean_length),
        "measures": ", ".join(f"{name} {number(value)}" for name, value in measured.measures.items()),
        "steps/s": number(measured.steps_per_second),
        "reset ms": number(measured.reset_ms),
        "step ms p50/95/99": " / ".join(map(number, measured.step_ms.values())),
        "peak MB": number(measured.peak_memory_mb),
    }


def csv_text(results: Results) -> str:
    rows = [{_as_text(name): _as_text(value) for name, value in _row(cell).items()} for cell in results.cells]
    text = io.StringIO()
    writer = csv.DictWriter(
        text, list(dict.fromkeys(name for row in rows for name in row)), lineterminator="\n"
    )
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def _row(cell: CellResult) -> dict[str, Any]:
    row: dict[str, Any] = {
        "format": FORMAT,
        **cell.model_dump(include={"name", "config", "policy", "status", "cause"}),
    }
    row |= {f"matrix.{key}": value for key, value in cell.matrix.items()}
    if not (measured := cell.measurement):
        return row
    row |= {"env": measured.env, "engine": measured.engine, "episodes": len(measured.episodes.returns)}
    for name, estimate in {"mean_return": measured.mean_return, "iqm_return": measured.iqm_return}.items():
        low, high = estimate.interval or (None, None)
        row |= {name: estimate.value, f"{name}_low": low, f"{name}_high": high}
    row |= measured.model_dump(
        include={"mean_length", "steps_per_second", "reset_ms", "peak_memory_mb", "digest"}
    )
    row |= {f"step_ms_{rank}": value for rank, value in measured.step_ms.items()}
    return row | {f"measures.{name}": value for name, value in measured.measures.items()}


def _as_text(value: Any) -> Any:
    is_formula = isinstance(value, str) and value.lstrip(" ").startswith(_FORMULA_STARTS)
    return f"'{value}" if is_formula and not _NEGATIVE_NUMBER.fullmatch(value) else value
