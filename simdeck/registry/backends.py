"""Finds the backends that ship with simdeck, so that no shared code names one."""

import importlib
from pathlib import Path
from typing import Any


def declared_by_backends(table: str = "RECORDS") -> dict[str, Any]:
    """The entries of that table in every `simdeck/envs/*/record.py`."""
    found: dict[str, Any] = {}
    for file in sorted(Path(__file__).parents[1].glob("envs/*/record.py")):
        found |= getattr(importlib.import_module(f"simdeck.envs.{file.parent.name}.record"), table, {})
    return found
