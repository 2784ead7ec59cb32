"""Runs a suite into a folder: first a sweep's trainings, then the cells. It resumes one that was stopped."""

import os
from collections import OrderedDict
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import TypeVar

from simdeck.config.vector import RayOptions
from simdeck.errors import ConfigError
from simdeck.experiments.bench.folder import SuiteFolder
from simdeck.experiments.bench.isolation import Finished, run_here, run_on_ray
from simdeck.experiments.bench.jobs import TRAININGS, Job, JobResult, MeasureJob, TrainJob, seed_folder
from simdeck.experiments.bench.results import RESULTS, Results
from simdeck.experiments.bench.suite import Cell, Suite
from simdeck.experiments.bench.sweeps import cores_needed, is_finished, seeds_to_train
from simdeck.experiments.folders import begun_folder, claim_folder, held
from simdeck.experiments.report import report
from simdeck.libraries import RAY
from simdeck.processes.signals import stop_signals_as_interrupts
from simdeck.workers.executors.process import usable_cores

K = TypeVar("K")
OnProgress = Callable[[int, str], None]


def run_suite(
    suite: Suite, out: str | os.PathLike[str] | None, on_progress: OnProgress = lambda done, remark: None
) -> tuple[Path, Results]:
    """Measure a suite, and write its results and report.

    Args:
        suite: From `load_suite`.
        out: The folder. If this suite was run there before, only the cells that are not `ok` are measured.
        on_progress: Called often, with how many of the suite's `count_jobs` are done and what goes on.

    Returns:
        The folder and the results.
    """
    with stop_signals_as_interrupts():
        path = begun_folder(out, RESULTS) or claim_folder(out, f"bench-{suite.name}", RESULTS)
        with held(path, "measuring"):
            folder = SuiteFolder(path, suite)
            try:
                folder.save()
                _Runner(suite, path.resolve(), folder, on_progress).run()
                folder.save()
                report(path, path)
            except BaseException as error:
                with suppress(OSError, ConfigError):  # On a full disk, the first error is the one to report.
                    folder.save()
                    report(path, path)
                kept = "cells and trainings" if suite.train else "cells"
                error.add_note(
                    f"the finished {kept} are in {path}; run the same suite with --out {path} to go on"
                )
                raise
    return path, folder.results


def count_jobs(suite: Suite) -> int:
    """How many cells and trainings the suite has."""
    return len(suite.cells) + len({each for cell in suite.cells for each in _trainings(cell, Path())})


class _Runner:
    """Does the jobs that a suite's folder lacks."""

    def __init__(self, suite: Suite, path: Path, folder: SuiteFolder, on_progress: OnProgress) -> None:
        self._suite, self._path, self._folder, self._on_progress = suite, path, folder, on_progress
        cells = zip(suite.cells, folder.results.cells, strict=True)
        self._pending = {index: cell for index, (cell, result) in enumerate(cells) if result.status != "ok"}
        self._to_train = {
            training: job
            for cell in self._pending.values()
            for training, job in _trainings(cell, path).items()
            if not is_finished(training)
        }
        self._failed_trainings: dict[Path, JobResult] = {}
        self._done = count_jobs(suite) - len(self._pending) - len(self._to_train)
        cores = max(map(cores_needed, suite.cells))
        self._at_once = suite.parallel or (max(1, usable_cores() // cores) if suite.train else 1)

    def run(self) -> None:
        with _connected(self._suite.ray if self._pending else None):
            self._train()
            self._measure()
        self._on_progress(self._done, "")

    def _train(self) -> None:
        if self._to_train:
            (self._path / TRAININGS).mkdir(exist_ok=True)
        with closing(self._finished(self._to_train, lambda training: "training")) as finished:
            for training, result in finished:
                self._done += 1
                if result.status != "ok":
                    cause = f"training {training.name}: {result.cause}"
                    self._failed_trainings[training] = JobResult(result.status, cause)

    def _measure(self) -> None:
        jobs = {}
        for index, cell in self._pending.items():
            failures = map(self._failed_trainings.get, _trainings(cell, self._path))
            if isinstance(cell.tree, str):
                self._enter(index, JobResult("failed", cell.tree))
            elif failure := next(filter(None, failures), None):
                self._enter(index, failure)
            else:
                outputs = self._path / "cells" / cell.fingerprint
                trainings = self._path / TRAININGS / cell.training if cell.trains else None
                timeout_s = self._suite.timeout_s
                jobs[index] = MeasureJob(
                    cell.tree, cell.seeds, outputs, timeout_s, cell.contestant, trainings
                )
        with closing(self._finished(jobs, lambda index: self._pending[index].name)) as finished:
            for index, result in finished:
                self._enter(index, result)

    def _enter(self, index: int, result: JobResult) -> None:
        self._folder.enter(index, result)
        self._done += 1

    def _finished(self, jobs: Mapping[K, Job], remark: Callable[[K], str]) -> Finished[K]:
        """Runs the jobs. Progress is reported with the remark on the first that has not ended."""
        unfinished = OrderedDict.fromkeys(jobs)

        def tick() -> None:
            self._on_progress(self._done, remark(next(iter(unfinished))) if unfinished else "")

        if self._suite.ray and jobs:
            # A running cell ends itself at its limit, so silence for twice that means that none is running.
            finished = run_on_ray(jobs, self._suite.ray, 2 * self._suite.timeout_s, tick)
        else:
            finished = run_here(jobs, self._at_once, tick)
        with closing(finished):
            for key, result in finished:
                del unfinished[key]
                yield key, result


def _trainings(cell: Cell, suite_folder: Path) -> dict[Path, TrainJob]:
    """The trainings that a cell needs, by their folders."""
    if isinstance(cell.tree, str) or not cell.trains:
        return {}
    parent = suite_folder / TRAININGS / cell.training
    jobs = (TrainJob(cell.tree, seed, seed_folder(parent, seed)) for seed in seeds_to_train(cell))
    return {job.folder: job for job in jobs}


@contextmanager
def _connected(cluster: RayOptions | None) -> Iterator[None]:
    if cluster is None:
        yield
        return
    RAY.require("a suite on Ray")
    import ray

    from simdeck.workers.executors.ray import connected, require_room

    with connected(cluster):
        if cluster.address == "local":  # Any other cluster may grow to meet the demand.
            require_room(cluster, 1, ray.cluster_resources())
        yield
