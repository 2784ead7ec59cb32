"""Finds the backends that ship with simdeck, so that no shared code names one."""

import importlib
from pathlib import Path

from simdeck.registry import EnvRecord


def records() -> dict[str, EnvRecord]:
    found: dict[str, EnvRecord] = {}
    for file in sorted(Path(__file__).parent.glob("*/record.py")):
        found |= importlib.import_module(f"{__package__}.{file.parent.name}.record").RECORDS
    return found
