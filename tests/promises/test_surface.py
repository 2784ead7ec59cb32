"""What a release offered, as `surface.json` pins it, is still there and can be called in the same way."""

import json
import subprocess
import sys
from importlib import metadata

import pytest

import simdeck
from tests.promises import surface

PINNED = json.loads(surface.PINNED.read_text(encoding="utf-8"))


@pytest.fixture(scope="module")
def today():
    # In a new process, whose registries hold nothing that a test has added.
    command = [sys.executable, "-m", surface.__name__]
    return json.loads(subprocess.check_output(command, cwd=surface.PINNED.parents[2], timeout=300))


def breaks(released, now):
    """The ways in which a call that suited the released parameters could fail now."""
    by_name = {each.strip("*="): each for each in now}
    positional = [each.strip("=") for each in now if not each.startswith("*")]
    for position, each in enumerate(released):
        name = each.strip("*=")
        if name not in by_name:
            yield f"{name} is gone"
        elif not each.startswith("*") and positional[position : position + 1] != [name]:
            yield f"{name} has moved"
        elif each.endswith("=") and not by_name[name].endswith("="):
            yield f"{name} has lost its default"
    known = {each.strip("*=") for each in released}
    yield from (
        f"{each} is new and required" for each in now if each[-1] != "=" and each.strip("*") not in known
    )


def test_the_comparison_sees_each_kind_of_break():
    assert list(breaks(["a", "b=", "*c="], ["a", "b=", "d=", "*c="])) == []
    assert list(breaks(["a", "b=", "*c=", "*d="], ["b=", "a", "*c", "*e"])) == [
        *("a has moved", "b has moved", "c has lost its default", "d is gone", "*e is new and required")
    ]


def test_every_released_name_takes_the_same_arguments():
    faults = {}
    for path, released in PINNED["calls"].items():
        owner, _, member = path.rpartition(".")
        if ":" in owner and member in getattr(surface.find(owner), "__dataclass_fields__", ()):
            continue
        target = surface.find(path)
        now = surface.parameters(target) if callable(target) else []
        if found := list(breaks(released, now)):
            faults[path] = found
    assert faults == {}


@pytest.mark.parametrize("part", ["flags", "keys", "shipped"])
def test_no_flag_key_or_preset_is_gone(today, part):
    missing = {name: set(each) - set(today[part].get(name, ())) for name, each in PINNED[part].items()}
    assert {name: each for name, each in missing.items() if each or name not in today[part]} == {}


def test_the_version_is_the_installed_one():
    assert simdeck.__version__ == metadata.version("simdeck")
