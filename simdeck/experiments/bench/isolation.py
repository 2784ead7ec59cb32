"""Runs each job in a process of its own, here or on a Ray cluster."""

import os
import pickle
import sys
import time
from collections.abc import Callable, Generator, Mapping
from contextlib import closing, suppress
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

import psutil

from simdeck.config.vector import RayOptions
from simdeck.errors import ConfigError
from simdeck.experiments.bench.jobs import Job, JobResult, MeasureJob, TrainJob
from simdeck.processes import Child
from simdeck.workers.executors.base import thread_limits

K = TypeVar("K")
Finished = Generator[tuple[K, JobResult], None, None]

_SAMPLE_S = 0.1
_RAY_TICK_S = 1.0
_MOST_CALLS_ON_RAY = 1000


class _RunningJob:
    """A job's process, with its deadline and the most memory that it has been seen to hold."""

    def __init__(self, job: Job) -> None:
        def command(scratch: Path) -> list[str | Path]:
            (scratch / "job").write_bytes(pickle.dumps(job))
            # -P keeps the current folder from shadowing modules, as it is for the `simdeck` command.
            return [
                sys.executable,
                "-P",
                "-m",
                f"{__package__}.job_main",
                scratch / "job",
                scratch / "result",
            ]

        self._job = job
        if isinstance(job, TrainJob):
            # Trainings share the cores. `train.threads` still has the last word.
            self.child = Child(command, name="the training", env=thread_limits(1) | dict(os.environ))
        else:
            self.child = Child(command, name="the cell")
        self._started = time.monotonic()
        self._peak_bytes = 0

    def poll(self) -> JobResult | None:
        """The result, or None while the job runs."""
        job, child = self._job, self.child
        if child.alive:
            if isinstance(job, MeasureJob):
                if time.monotonic() - self._started > job.timeout_s:
                    late = f"did not finish within {job.timeout_s:g} s (timeout_s)"
                    return JobResult("failed", str(child.failure(late)))
                self._peak_bytes = max(self._peak_bytes, _resident_bytes(child.pid))
            return None
        try:
            result: JobResult = pickle.loads((child.scratch / "result").read_bytes())
        except (OSError, EOFError, pickle.UnpicklingError):
            return JobResult("failed", str(child.failure("gave no result")))
        if result.measurement:
            result.measurement.peak_memory_mb = self._peak_bytes / 1e6
        return result


def run_here(jobs: Mapping[K, Job], at_once: int, on_tick: Callable[[], None]) -> Finished[K]:
    """Yield each job's key and result as it ends. `on_tick` is called often while they run."""
    waiting = iter(jobs.items())
    running: dict[K, _RunningJob] = {}
    try:
        while True:
            for key, job in islice(waiting, at_once - len(running)):
                running[key] = _RunningJob(job)
            if not running:
                return
            next(iter(running.values())).child.wait(_SAMPLE_S)
            for key, each in list(running.items()):
                if result := each.poll():
                    running.pop(key).child.stop()
                    yield key, result
            on_tick()
    finally:
        for each in running.values():
            each.child.stop()


def run_on_ray(
    jobs: Mapping[K, Job], cluster: RayOptions, patience_s: float, on_tick: Callable[[], None]
) -> Finished[K]:
    """As `run_here`, on a cluster that is already connected.

    Raises:
        ConfigError: If for `patience_s` no job has ended and no training has begun.
    """
    import ray

    task = ray.remote(_run_alone).options(
        num_cpus=cluster.num_cpus, num_gpus=cluster.num_gpus, resources=cluster.resources
    )
    waiting, heard_at = iter(jobs.items()), time.monotonic()
    calls: dict[Any, K] = {}
    try:
        while True:
            calls |= {task.remote(job): key for key, job in islice(waiting, _MOST_CALLS_ON_RAY - len(calls))}
            if not calls:
                return
            for call in ray.wait(list(calls), timeout=_RAY_TICK_S)[0]:
                try:
                    result = ray.get(call)
                except ray.exceptions.RayError as error:
                    result = JobResult("failed", f"Ray lost the job: {error}")
                yield calls.pop(call), result
                heard_at = time.monotonic()
            if time.monotonic() - heard_at > patience_s:
                pending = (jobs[key] for key in calls.values())
                if not any(isinstance(job, TrainJob) and job.folder.exists() for job in pending):
                    raise ConfigError(f"the cluster finished no job in {patience_s:g} s; it may have no room")
                heard_at = time.monotonic()
            on_tick()
    finally:
        for call in calls:
            ray.cancel(call, force=True)


def _run_alone(job: Job) -> JobResult:
    # A node that trained into a folder of its own would leave an agent that no other node can find.
    if isinstance(job, TrainJob) and not job.folder.parents[1].is_dir():
        return JobResult("failed", f"{job.folder.parents[2]} is not on a disk that the cluster's nodes share")
    with closing(run_here({0: job}, 1, lambda: None)) as finished:
        return next(finished)[1]


def _resident_bytes(pid: int) -> int:
    """The resident memory of a process, its workers and its servers."""
    total = 0
    with suppress(psutil.Error):
        root = psutil.Process(pid)
        for process in (root, *root.children(recursive=True)):
            with suppress(psutil.Error):
                total += process.memory_info().rss
    return total
