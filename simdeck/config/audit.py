"""Finds what a config would run, without running any of it."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple, get_args

from pydantic import BaseModel

from simdeck.config.model import Sections, is_import_path
from simdeck.config.tree import Node
from simdeck.config.variables import VARIABLE
from simdeck.registry import ENV_REGISTRY, POLICY_REGISTRY, RUNS_CODE, WRAPPER_REGISTRY, Registry
from simdeck.registry.option_errors import Key, models_in

_LIKE_AN_IMPORT_PATH = re.compile(
    r"[A-Za-z_][\w.]*:[A-Za-z_][\w./-]*|.*\.py(:.*)?|([A-Za-z_]\w*\.){2,}\w+|[a-z_]\w*\.[A-Z]\w*"
)
_FOLDER = "loads this import path or trained agent"


class Finding(NamedTuple):
    """A value of a config that makes something run, or that reads the environment."""

    key: Key
    node: Node
    effect: str


def audit(tree: Node) -> Iterator[Finding]:
    """The findings in a merged tree. It errs towards listing too much, since a plugin may declare nothing."""
    for key, node in tree.walk():
        if len(key) == 3 and key[0] == "wrappers" and key[2] not in WRAPPER_REGISTRY:
            yield Finding(key[:2], node.holding(key[2]), "imports and calls this wrapper")
        elif len(key) == 4 and key[:2] == ("vector", "wrappers") and key[3] not in ("type", "options"):
            yield Finding(key[:3], node.holding(key[3]), "imports and calls this wrapper")
        elif isinstance(node.value, str | Path) and (
            effect := _effect(tree, key, node.value if isinstance(node.value, str) else str(node.value))
        ):
            yield Finding(key, node, effect)


def _effect(tree: Node, key: Key, text: str) -> str | None:
    variables = [found["name"] for found in VARIABLE.finditer(text) if found["name"]]
    effects = [
        _code_run(tree, key, text),
        variables and f"reads the environment variable {', '.join(variables)}",
    ]
    return "; ".join(each for each in effects if isinstance(each, str)) or None


def _code_run(tree: Node, key: Key, text: str) -> str | None:
    if key[0] == "imports":
        return "imports this"
    if key[:2] == ("vector", "wrappers") and key[3:] in ((), ("type",)):
        return "imports and calls this wrapper"
    if key[:2] == ("runtime", "packages"):
        return "installs this"
    if key == ("runtime", "python"):
        return {"current": None, "managed": "installs the engine's packages"}.get(text, "starts this program")
    if key == ("env", "type"):
        return None if text in ENV_REGISTRY else "imports and calls this env"
    if key[:2] in (("run", "policy"), ("train", "opponents"), ("train", "start_from")):
        return _FOLDER if text not in POLICY_REGISTRY and _could_be_code(text) else None
    if "overrides" in key or "curriculum" in key:
        return "applies this override later; audit the config with it to see what it runs"
    if _is_declared_code(tree, key):
        return "runs this"
    return "may import this" if _LIKE_AN_IMPORT_PATH.fullmatch(text) else None


def _could_be_code(text: str) -> bool:
    folder = getattr(text, "folder", Path())
    return is_import_path(text) or "/" in text or "${" in text or (folder / text).exists()


def _is_declared_code(tree: Node, key: Key) -> bool:
    if key[0] == "env":
        models, path = _options_of(ENV_REGISTRY, tree.nearest(("env", "type")).value), key[1:]
    elif key[0] == "wrappers":
        models, path = _options_of(WRAPPER_REGISTRY, key[2] if len(key) > 2 else None), key[3:]
    else:
        models, path = [Sections], key
    for part in path:
        fields = [model.model_fields[part] for model in models if part in model.model_fields]
        if any(RUNS_CODE in field.metadata or _mentions_code(field.annotation) for field in fields):
            return True
        if fields:  # Otherwise it is a list's index or a mapping's key.
            models = [inner for field in fields for inner in models_in(field.annotation)]
    return False


def _options_of(registry: Registry[Any], name: Any) -> list[type[BaseModel]]:
    options = registry.record(name).options if isinstance(name, str) and name in registry else None
    return [options] if options else []


def _mentions_code(annotation: Any) -> bool:
    return any(each is RUNS_CODE or _mentions_code(each) for each in get_args(annotation))
