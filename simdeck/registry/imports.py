"""Import paths: `package.module:name`, `package.module.name` or `file.py:name`."""

import hashlib
import importlib
import importlib.util
import sys
from functools import reduce
from pathlib import Path
from types import ModuleType
from typing import Any

from simdeck.errors import ConfigError, did_you_mean

_IMPORTED_CODE: dict[Path, bytes] = {}


def import_source(source: str) -> ModuleType:
    """Import a module by name, or a `.py` file, once."""
    if source.endswith(".py"):
        return _import_file(Path(source).resolve())
    try:
        return importlib.import_module(source)
    except ModuleNotFoundError as error:
        # What the module itself fails to import is its own fault, and keeps its traceback.
        if error.name is None or not f"{source}.".startswith(f"{error.name}."):
            raise
        raise ConfigError(f"cannot import {source}: there is no module named {error.name}") from None


def import_object(path: str) -> Any:
    """The object that an import path names."""
    source, name = split_import_path(path)
    module = import_source(source)
    try:
        return reduce(getattr, name.split("."), module)
    except AttributeError:
        raise ConfigError(f"{source} has no {name}{did_you_mean(name, dir(module))}") from None


def split_import_path(path: str) -> tuple[str, str]:
    """The module or file, and the name inside it."""
    source, _, name = path.rpartition(":" if ":" in path else ".")
    is_source = source.endswith(".py") or _is_dotted_name(source)
    if path.endswith(".py") or not is_source or not _is_dotted_name(name):
        raise ConfigError(f"{path!r} is not an import path; write package.module:name or file.py:name")
    return source, name


def is_outdated(path: Path) -> bool:
    """Whether a `.py` file has been edited since this process imported it by its path."""
    return path in _IMPORTED_CODE and _IMPORTED_CODE[path] != path.read_bytes()


def _is_dotted_name(text: str) -> bool:
    return all(part.isidentifier() for part in text.split("."))


def _import_file(path: Path) -> ModuleType:
    if not path.is_file():
        raise ConfigError(f"cannot import {path}: there is no such file")
    # The same name in every process, so that a worker's objects unpickle in the parent.
    name = f"{path.stem.replace('.', '_')}_{hashlib.sha256(bytes(path)).hexdigest()[:8]}"
    for known in (path.stem, name, "__main__"):
        file = getattr(sys.modules.get(known), "__file__", None)
        if file and Path(file).resolve() == path:
            return sys.modules[known]
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec is not None
    assert spec.loader is not None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except BaseException:
        del sys.modules[name]
        raise
    _IMPORTED_CODE[path] = path.read_bytes()
    return module
