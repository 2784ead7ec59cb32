"""Runs a suite into a folder, and resumes one that was cut short."""

import os
import platform
from collections.abc import Callable
from contextlib import closing
from datetime import datetime
from pathlib import Path

import psutil

from simdeck.errors import ConfigError
from simdeck.experiments.bench.isolation import Finding, Job, run_jobs
from simdeck.experiments.bench.report import html_report
from simdeck.experiments.bench.results import RESULTS, CellResult, Results, read_results
from simdeck.experiments.bench.suite import Suite
from simdeck.experiments.bench.tables import csv_text
from simdeck.experiments.folders import claim_folder, held
from simdeck.stored import write_atomically


def run_suite(
    suite: Suite, out: str | os.PathLike[str] | None, on_progress: Callable[[Results], None]
) -> tuple[Path, Results]:
    """Given a folder that it wrote for the same suite, it measures only the cells that are not `ok`."""
    resuming = out is not None and (Path(out).expanduser() / RESULTS).exists()
    folder = Path(out or "").expanduser() if resuming else claim_folder(out, f"bench-{suite.name}", RESULTS)
    with held(folder, "measuring"):
        results = _resumed(suite, folder) if resuming else _pending(suite)

        def save() -> None:
            write_atomically(folder / RESULTS, results.model_dump_json(indent=1) + "\n")
            on_progress(results)

        try:
            save()
            with closing(run_jobs(_jobs(suite, results, folder), suite.ray)) as findings:
                for index, finding in findings:
                    _enter(results.cells[index], finding, folder)
                    save()
            save()
        except BaseException as error:
            error.add_note(
                f"the finished cells are in {folder}; run the same suite with --out {folder} to go on"
            )
            raise
        finally:
            write_atomically(folder / "results.csv", csv_text(results))
            write_atomically(folder / "report.html", html_report(results, folder / "frames"))
    return folder, results


def _pending(suite: Suite) -> Results:
    cells = [
        CellResult(
            name=cell.name,
            config=cell.config,
            policy=cell.policy,
            matrix=cell.matrix,
            fingerprint=cell.fingerprint,
            status="pending",
        )
        for cell in suite.cells
    ]
    memory_gb = psutil.virtual_memory().total / 1e9
    return Results(
        suite=suite.name,
        started=datetime.now().astimezone().isoformat(timespec="seconds"),
        machine=f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores, {memory_gb:.0f} GB",
        cells=cells,
    )


def _resumed(suite: Suite, folder: Path) -> Results:
    """The suite may have gained cells, and those that failed may have been mended."""
    earlier, results = read_results(folder), _pending(suite)
    kept = {cell.fingerprint: cell for cell in earlier.cells if cell.status == "ok"}
    results.cells = [kept.pop(cell.fingerprint, cell) for cell in results.cells]
    if kept:
        raise ConfigError(
            f"{folder} holds results, which are never overwritten, and this suite has changed or lacks "
            f"their cell {next(iter(kept.values())).name}; choose another folder"
        )
    results.started = earlier.started
    return results


def _jobs(suite: Suite, results: Results, folder: Path) -> dict[int, Job]:
    jobs = {}
    for index, (cell, result) in enumerate(zip(suite.cells, results.cells, strict=True)):
        if isinstance(cell.tree, str):
            _enter(result, Finding("failed", cell.tree), folder)
        elif result.status != "ok":
            jobs[index] = Job(
                cell.tree, cell.seeds, folder.resolve() / "cells" / cell.fingerprint, suite.timeout_s
            )
    return jobs


def _enter(cell: CellResult, finding: Finding, folder: Path) -> None:
    cell.status, cell.cause, cell.measurement = finding.status, finding.cause, finding.measurement
    if finding.frame:
        (folder / "frames").mkdir(exist_ok=True)
        (folder / "frames" / f"{cell.fingerprint}.png").write_bytes(finding.frame)
