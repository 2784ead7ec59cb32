"""Runs each cell in a process of its own, here or on a Ray cluster."""

import pickle
import sys
import time
from collections.abc import Generator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import psutil

from simdeck.config.tree import Node
from simdeck.config.vector import RayOptions
from simdeck.errors import ConfigError
from simdeck.experiments.bench.results import Measurement
from simdeck.libraries import RAY
from simdeck.processes import Child

_SAMPLE_S = 0.1


@dataclass(frozen=True)
class Job:
    tree: Node
    seeds: tuple[int, ...]
    folder: Path
    """For videos and logs, if the config asks for any."""
    timeout_s: float
    import_path: list[str] = field(default_factory=lambda: list(sys.path))


@dataclass(frozen=True)
class Finding:
    status: Literal["ok", "failed", "unavailable"]
    cause: str | None = None
    measurement: Measurement | None = None
    frame: bytes | None = None


def run_jobs(
    jobs: Mapping[int, Job], cluster: RayOptions | None
) -> Generator[tuple[int, Finding], None, None]:
    """Here they take turns, so that none slows another."""
    if cluster is None:
        yield from ((index, run_isolated(job)) for index, job in jobs.items())
    elif jobs:
        yield from _on_ray(jobs, cluster)


def run_isolated(job: Job) -> Finding:
    def command(scratch: Path) -> list[str | Path]:
        (scratch / "job").write_bytes(pickle.dumps(job))
        # -P keeps the current folder from shadowing modules, as it is for the `simdeck` command.
        return [sys.executable, "-P", "-m", f"{__package__}.measure", scratch / "job", scratch / "finding"]

    with Child(command, name="the cell") as child:
        deadline, peak_bytes = time.monotonic() + job.timeout_s, 0
        while child.wait(_SAMPLE_S) is None:
            if time.monotonic() > deadline:
                return Finding(
                    "failed", str(child.failure(f"did not finish within {job.timeout_s:g} s (timeout_s)"))
                )
            peak_bytes = max(peak_bytes, _resident_bytes(child.pid))
        if not (child.scratch / "finding").exists():
            return Finding("failed", str(child.failure("gave no result")))
        finding: Finding = pickle.loads((child.scratch / "finding").read_bytes())
    if finding.measurement:
        finding.measurement.peak_memory_mb = peak_bytes / 1e6
    return finding


def _resident_bytes(pid: int) -> int:
    """Of a process, its workers and its servers."""
    total = 0
    with suppress(psutil.Error):
        root = psutil.Process(pid)
        for process in (root, *root.children(recursive=True)):
            with suppress(psutil.Error):
                total += process.memory_info().rss
    return total


def _on_ray(jobs: Mapping[int, Job], cluster: RayOptions) -> Generator[tuple[int, Finding], None, None]:
    RAY.require("a suite on Ray")
    import ray

    from simdeck.workers.executors.ray import connected, require_room

    task = ray.remote(run_isolated).options(
        num_cpus=cluster.num_cpus, num_gpus=cluster.num_gpus, resources=cluster.resources
    )
    with connected(cluster):
        if cluster.address == "local":  # Any other cluster may grow to meet the demand.
            require_room(cluster, 1, ray.cluster_resources())
        pending = {task.remote(job): index for index, job in jobs.items()}
        # A running cell ends itself at its limit, so silence for twice that means that none is running.
        patience_s = 2 * max(job.timeout_s for job in jobs.values())
        try:
            while pending:
                if not (finished := ray.wait(list(pending), timeout=patience_s)[0]):
                    raise ConfigError(
                        f"the cluster finished no cell in {patience_s:g} s; it may have no room"
                    )
                index = pending.pop(finished[0])
                try:
                    finding = ray.get(finished[0])
                except ray.exceptions.RayError as error:
                    finding = Finding("failed", f"Ray lost the cell: {error}")
                yield index, finding
        finally:
            for call in pending:
                ray.cancel(call, force=True)
