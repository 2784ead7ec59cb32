"""`doctor`: what can run here, and what to do about the rest."""

import platform
import sys
from collections.abc import Iterator
from importlib import metadata

import typer

from simdeck.cli.common import print_table
from simdeck.libraries import DING, RAY, SB3
from simdeck.registry import import_object
from simdeck.registry.backends import declared_by_backends

_LIBRARIES = {"sb3": SB3, "ding": DING, "ray": RAY}


def doctor() -> None:
    """Report what can run in this Python, and how to get the rest."""
    typer.echo(
        f"simdeck {metadata.version('simdeck')} on Python {platform.python_version()} ({sys.executable})\n"
    )
    records = declared_by_backends()
    engines: list[tuple[str, ...]] = [
        (name, engine.name, engine.requires.problem() or "ready")
        for name, record in records.items()
        for engine in record.engines
    ]
    print_table(("env", "engine", "state"), engines)
    typer.echo("\nReady means that the Python packages are here; launch and attach need the simulator too.")
    typer.echo("An engine that is not ready here also runs with runtime=managed.\n")
    print_table(
        ("library", "state"), [(name, each.problem() or "ready") for name, each in _LIBRARIES.items()]
    )
    _print_runtimes()
    findings = list(_opencv_clash())
    for path in dict.fromkeys(record.doctor for record in records.values() if record.doctor):
        findings += import_object(path)()
    for finding in dict.fromkeys(findings):
        typer.echo(f"\n{finding}")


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
