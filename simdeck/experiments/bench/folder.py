"""A suite's folder: the results so far, which survive a kill, and the CSV files made from them."""

import math
import os
import platform
from dataclasses import replace
from datetime import datetime
from pathlib import Path

import psutil

from simdeck.config.named_files import changed_files, digests
from simdeck.errors import ConfigError
from simdeck.experiments.bench.jobs import JobResult
from simdeck.experiments.bench.results import (
    RESULTS,
    CellResult,
    FinishedCell,
    Results,
    cell_journal,
    read_results,
)
from simdeck.experiments.bench.suite import Cell, Suite
from simdeck.experiments.bench.tables import cells_csv, curves_csv
from simdeck.stored import replacing, write_atomically

# To write every file after every cell would take time that grows with the square of the cells.
_SAVES = 10


class SuiteFolder:
    """Holds a suite's results. Opening it takes over the `ok` cells that an earlier run of the suite left.

    Raises:
        ConfigError: If the folder has a finished cell that the suite does not, or whose files have changed.
    """

    def __init__(self, path: Path, suite: Suite) -> None:
        self._path, self._cells = path, suite.cells
        self._journal = cell_journal(path)
        self._unsaved = 0
        self.results = _all_pending(suite)
        if (path / RESULTS).stat().st_size:  # It is empty until the first save.
            self._take_over(read_results(path), suite)

    def enter(self, index: int, result: JobResult) -> None:
        """Keep a cell's result."""
        cell = self.results.cells[index]
        if result.status == "ok" and (changes := changed_files(cell.files or {}, self._cells[index].files)):
            result = JobResult("failed", f"while the suite ran, {changes[0]}")
        cell.status, cell.cause, cell.measurement = result.status, result.cause, result.measurement
        self._journal.add(FinishedCell(cell=cell).model_dump_json())
        if result.frame:
            (self._path / "frames").mkdir(exist_ok=True)
            with replacing(self._path / "frames" / f"{cell.fingerprint}.png") as partial:
                partial.write_bytes(result.frame)
        self._unsaved += 1
        if self._unsaved >= math.ceil(len(self.results.cells) / _SAVES):
            self.save()

    def save(self) -> None:
        """Write `results.json` and the CSV files."""
        write_atomically(self._path / RESULTS, self.results.model_dump_json(indent=1) + "\n")
        self._journal.path.unlink(missing_ok=True)
        self._unsaved = 0
        write_atomically(self._path / "results.csv", cells_csv(self.results))
        if curves := curves_csv(self.results):
            write_atomically(self._path / "curves.csv", curves)

    def _take_over(self, earlier: Results, suite: Suite) -> None:
        """The suite may have gained cells, and a sweep seeds. Cells that failed may have been mended."""
        kept = {cell.fingerprint: cell for cell in earlier.cells if cell.checked_status == "ok"}
        by_name = {cell.name: cell for cell in suite.cells}
        for old in kept.values():
            if old.name in by_name and (changes := changed_files(old.files or {}, by_name[old.name].files)):
                raise ConfigError(
                    f"{self._path} holds results, which are never overwritten, and since their cell "
                    f"{old.name} was measured, {'; '.join(changes)}; choose another folder"
                )
        for index, cell in enumerate(self.results.cells):
            before = kept.pop(cell.fingerprint, None)
            # Where nothing says which files a result had, it is measured again.
            if before and (before.files is not None or not cell.files):
                self.results.cells[index] = before
        self.results.started = earlier.started
        for old in kept.values():
            if not (suite.train and old.name in by_name and _only_gained_seeds(by_name[old.name], old)):
                raise ConfigError(
                    f"{self._path} holds results, which are never overwritten, and this suite has changed "
                    f"or lacks their cell {old.name}; choose another folder"
                )


def _only_gained_seeds(cell: Cell, old: CellResult) -> bool:
    seeds = tuple(old.measurement.seeds) if old.measurement else ()
    before = (replace(cell, seeds=written).fingerprint for written in (seeds, ()))
    return set(seeds) <= set(cell.seeds) and old.fingerprint in before


def _all_pending(suite: Suite) -> Results:
    cells = [
        CellResult(
            name=cell.name,
            config=cell.config,
            policy=cell.policy,
            matrix=cell.matrix,
            fingerprint=cell.fingerprint,
            task=cell.task,
            files=digests(cell.files),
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
