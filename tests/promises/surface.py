"""The public surface as data: names, their parameters, the commands' flags and the YAML keys.

`python tests/promises/surface.py > tests/promises/surface.json` pins it at a release.
"""

import importlib
import inspect
import json
import re
from pathlib import Path

import typer

import simdeck
from simdeck.cli.app import _app
from simdeck.wrappers.adapters import GymnasiumAdapter
from simdeck.wrappers.base import Wrapper

WHOLE_MODULES = [
    "",
    "config",
    "processes",
    "registry",
    "testing",
    "wrappers",
    "backend",
    "learners",
    "experiments.training",
]
WHOLE_MODULES += ["envs.carla", "envs.metadrive", "envs.nes", "envs.sc2"]
SINGLE_NAMES = ["experiments.run:run", "experiments.run:Run", "integrations.aec:make_aec"]
SINGLE_NAMES += ["integrations.old_gym:make_old_gym", "integrations.old_gym:OldGymEnv"]
PINNED = Path(__file__).with_name("surface.json")


def public_names():
    for module in WHOLE_MODULES:
        yield from (f"{module}:{name}" for name in _module(module).__all__)
    yield from SINGLE_NAMES


def find(path):
    module, _, names = path.partition(":")
    found = _module(module)
    for name in names.split("."):
        if inspect.isclass(found) and issubclass(found, Wrapper) and not hasattr(found, name):
            found = GymnasiumAdapter  # Each instance has it mixed in.
        found = getattr(found, name)
    return found


def parameters(target):
    """As `name`, `name=` if it has a default, and with a leading `*` if it can only be a keyword."""
    try:
        found = inspect.signature(target).parameters.values()
    except (TypeError, ValueError):
        return []
    return [
        "*" * (each.kind is each.KEYWORD_ONLY) + each.name + "=" * (each.default is not each.empty)
        for each in found
        if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD) and each.name != "self"
    ]


def calls():
    found = {}
    for path in public_names():
        target = find(path)
        found[path] = parameters(target) if callable(target) else []
        if not inspect.isclass(target):
            continue
        members = [name for name in vars(target) if not name.startswith(("_", "model_"))]
        for name in members:
            member = getattr(target, name, None)
            found[f"{path}.{name}"] = parameters(member) if inspect.isroutine(member) else []
    return found


def flags(command=None, prefix="simdeck"):
    command = command or typer.main.get_command(_app([]))
    found = {prefix: sorted(flag for each in command.params for flag in each.opts if flag.startswith("-"))}
    for name, inner in getattr(command, "commands", {}).items():
        found |= flags(inner, f"{prefix} {name}")
    return found


def yaml_keys():
    """By heading of the reference, which another test holds to the declarations."""
    found, heading = {}, ""
    for line in (Path(simdeck.__file__).parents[1] / "docs/options.md").read_text("utf-8").splitlines():
        if line.startswith("#"):
            heading = line.lstrip("# ")
            found[heading] = []
        elif key := re.match(r"\| `([^`]+)`", line):
            found[heading].append(key[1])
    return found


def _module(name):
    return importlib.import_module(f"simdeck.{name}".rstrip("."))


if __name__ == "__main__":
    from simdeck.config.sources import SUITES, presets

    pinned = {"calls": calls(), "flags": flags(), "keys": yaml_keys()}
    pinned["shipped"] = {"presets": list(presets()), "suites": list(presets(SUITES))}
    parts = (
        f'"{part}": {{\n' + ",\n".join(f"  {json.dumps(k)}: {json.dumps(v)}" for k, v in rows.items()) + "\n}"
        for part, rows in pinned.items()
    )
    print("{\n" + ",\n".join(parts) + "\n}")  # noqa: T201
