"""`doctor`: what can run here, and what to do about the rest."""

import platform
import sys
from collections.abc import Iterator
from importlib import metadata

import typer

from simdeck import __version__
from simdeck.cli.common import print_table
from simdeck.libraries import RAY
from simdeck.registry import ENV_REGISTRY, import_object
from simdeck.registry.learners import LEARNER_REGISTRY


def doctor() -> None:
    """Report what can run in this Python, and how to get the rest."""
    typer.echo(f"simdeck {__version__} on Python {platform.python_version()} ({sys.executable})\n")
    loaded = ENV_REGISTRY.records()
    records = {name: each for name, each in loaded.items() if not isinstance(each, Exception)}
    engines: list[tuple[str, ...]] = [
        (name, engine.name, engine.requires.problem() or "ready")
        for name, record in records.items()
        for engine in record.engines
    ]
    engines += [
        (name, "", f"cannot be loaded: {each}") for name, each in loaded.items() if name not in records
    ]
    print_table(("env", "engine", "state"), engines)
    typer.echo("\nReady means that the Python packages are here; launch and attach need the simulator too.")
    typer.echo("An engine that is not ready here also runs with runtime=managed.\n")
    learners = LEARNER_REGISTRY.records().items()
    libraries = [
        (
            name,
            f"cannot be loaded: {each}"
            if isinstance(each, Exception)
            else each.requires.problem() or "ready",
        )
        for name, each in learners
    ]
    print_table(("library", "state"), [*libraries, ("ray", RAY.problem() or "ready")])
    _print_runtimes()
    findings = list(_opencv_clash())
    for path in dict.fromkeys(record.doctor for record in records.values() if record.doctor):
        findings += _findings_of(path)
    for finding in dict.fromkeys(findings):
        typer.echo(f"\n{finding}")


def _findings_of(path: str) -> list[str]:
    try:
        return list(import_object(path)())
    except Exception as error:  # One broken plugin must not hide the other findings.
        return [f"The check {path} failed: {error}"]


def _print_runtimes() -> None:
    from simdeck.workers.runtimes.managed import cache_folder, cached_runtimes

    rows = [(each.folder.name, each.python, " ".join(each.packages)) for each in cached_runtimes()]
    typer.echo(f"\nManaged runtimes in {cache_folder()}:{'' if rows else ' none yet'}")
    if rows:
        print_table(("folder", "python", "packages"), rows)


def _opencv_clash() -> Iterator[str]:
    builds = sorted(set(metadata.packages_distributions().get("cv2", ())))
    if len(builds) > 1:
        yield (
            f"{' and '.join(builds)} share the module cv2, and the GUI build needs libGL. "
            "If `import cv2` fails, run "
            f"`pip uninstall -y {' '.join(builds)} && pip install opencv-python-headless`."
        )
