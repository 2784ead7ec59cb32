"""The text of api.md, from the public modules' `__all__`, signatures and docstrings."""

import ast
import inspect
from collections.abc import Iterator
from enum import Enum
from importlib import import_module
from pathlib import Path
from typing import Any

import simdeck

MODULES = ["", "wrappers", "registry", "backend", "kernels", "testing", "config", "processes", "learners"]
MODULES += ["policies"]
MODULES += ["experiments.run", "experiments.replay", "experiments.training", "experiments.report"]
MODULES += ["envs.carla", "envs.metadrive", "envs.nes", "envs.sc2"]
OWN_NAMES = {
    "policies": ["BatchPolicy"],
    "experiments.run": ["run", "Run"],
    "experiments.replay": ["replay", "Replayed", "Replay"],
    "kernels": ["kernel", "inner", "inlined"],
}
RETURNED = {"": ["simdeck.vector.env:SupervisedVectorEnv", "simdeck.vector.selection:Selection"]}
# These import libraries that cannot share one environment, so they are read and not imported.
READ_AS_TEXT = {
    "envs.sc2.replays.dataset": ["ReplayDataset"],
    "integrations.aec": ["make_aec"],
    "integrations.ding": ["register_envs", "DingEnv"],
    "integrations.old_gym": ["make_old_gym", "OldGymEnv"],
    "integrations.rllib": ["env_creator"],
    "integrations.safety": ["make_safety_gym", "SafetyGymEnv"],
    "integrations.sb3": ["make_vec_env"],
    "integrations.tensors": ["to_torch"],
}
# Values have no docstrings of their own.
VALUES = {
    **{
        f"{kind.upper()}_REGISTRY": f"The `Registry` of {kind}s.".replace("ys.", "ies.")
        for kind in ("env", "wrapper", "policy", "learner")
    },
    "AnyEnv": "The type of what `make` returns: a Gymnasium env or a PettingZoo parallel env.",
    "FilePath": "The type of an option that is a path. A relative one starts from the config file.",
    "ImportPath": "The type of an option that is `package.module:name` or `file.py:name`.",
    "RUNS_CODE": "Marks an option whose value is run, for `simdeck audit`.",
    "Source": "The type of a config: a path, a name or a mapping.",
    "Overrides": "The type of overrides: strings, or a mapping from dotted keys.",
    "LOOPBACK": "The address that servers bind to.",
    "ACTIONS": "DI-star's action types, in its order.",
    **dict.fromkeys(
        ("ACTION_INFO", "ENTITY_INFO", "SCALAR_INFO", "SPATIAL_INFO", "VALUE_FEATURE"),
        "The fields of that part of DI-star's features.",
    ),
}
INTERNAL_MEMBERS = {"report_ended_games", "registry_name", "check_fits", "require_map_fits"}
INTRODUCTION = """# Python API

`make docs` writes this page from the code. These names are [kept in later releases](compatibility.md), with
`simdeck.__version__`; any other is internal. `help()` on one gives its arguments, errors and an example.
"""


def page() -> str:
    lines = [INTRODUCTION]
    for name in MODULES:
        module = import_module(f"simdeck.{name}".rstrip("."))
        rows = [
            row
            for each in OWN_NAMES.get(name) or module.__all__
            for row in describe(each, getattr(module, each))
        ]
        for path in RETURNED.get(name, ()):
            rows += describe(path.partition(":")[2], simdeck.registry.import_object(path))
        lines += section(module.__name__, module.__doc__, rows)
    for name, names in READ_AS_TEXT.items():
        tree = ast.parse(
            (Path(simdeck.__file__).parent / f"{name.replace('.', '/')}.py").read_text(encoding="utf-8")
        )
        found = {getattr(node, "name", ""): node for node in tree.body}
        rows = [row(each + source_parameters(found[each]), ast.get_docstring(found[each])) for each in names]
        lines += section(f"simdeck.{name}", ast.get_docstring(tree), rows)
    return "\n".join(lines)


def section(title: str, docstring: str | None, rows: list[str]) -> list[str]:
    return [f"## {title}", "", summary(docstring), "", "| Name | |", "|---|---|", *rows, ""]


def describe(name: str, target: Any) -> Iterator[str]:
    if not inspect.isclass(target) and not inspect.isfunction(target):
        yield row(name, target.__doc__ if inspect.ismodule(target) else VALUES.get(name))
        return
    is_plain = inspect.isclass(target) and (
        issubclass(target, BaseException | Enum) or hasattr(target, "model_fields")
    )
    yield row(name + ("" if is_plain else parameters(target)), target.__doc__)
    for member, value in list(vars(target).items()) if inspect.isclass(target) else ():
        value = getattr(value, "__func__", value)
        if member.startswith("_") or member in INTERNAL_MEMBERS or not value.__doc__:
            continue
        if isinstance(value, property):
            yield row(f"{name}.{member}", value.__doc__)
        elif inspect.isfunction(value):
            yield row(f"{name}.{member}{parameters(value)}", value.__doc__)


def parameters(target: Any) -> str:
    """Without annotations, and with `...` for a default that has no short spelling."""
    try:
        signature = inspect.signature(target)
    except ValueError:
        return ""
    shown = [
        each.replace(annotation=each.empty, default=each.default if is_short(each.default) else ...)
        for each in signature.parameters.values()
        if each.name not in ("self", "cls")
    ]
    return str(inspect.Signature(shown)).replace("Ellipsis", "...")


def is_short(default: Any) -> bool:
    return (
        default is inspect.Parameter.empty
        or type(default) in (type(None), bool, int, float, str)
        or default == ()
    )


def source_parameters(node: ast.AST) -> str:
    if not isinstance(node, ast.FunctionDef):
        return ""
    for argument in ast.walk(node.args):
        if isinstance(argument, ast.arg):
            argument.annotation = None
    return f"({ast.unparse(node.args)})"


def row(name: str, docstring: str | None) -> str:
    return f"| `{name}` | " + summary(docstring).replace("|", "\\|") + " |"


def summary(docstring: str | None) -> str:
    return " ".join((docstring or "").strip().partition("\n\n")[0].split())
