"""Finds the presets and suites of simdeck and of its plugins, without importing a plugin."""

import sys
from functools import lru_cache
from importlib.metadata import entry_points
from importlib.util import find_spec
from pathlib import Path

from simdeck.errors import ConfigError

PRESETS = Path(__file__).parent / "presets"
SUITES = PRESETS / "suites"
_ENTRY_POINT_GROUP = "simdeck.presets"


def preset_files(kind: Path = PRESETS) -> dict[str, list[Path]]:
    """By name, the files of the presets, or with `SUITES` of the suites. Plugins may clash."""
    found: dict[str, list[Path]] = {}
    for root in (PRESETS, *_plugin_folders(tuple(sys.path))):
        for file in sorted((root / kind.relative_to(PRESETS)).glob("*.yaml")):
            found.setdefault(file.stem, []).append(file)
    return found


def preset_file(name: str, kind: Path = PRESETS) -> Path | None:
    """The file of that preset or suite, if there is one. Raises `ConfigError` if there are several."""
    files = preset_files(kind).get(name, [])
    if len(files) > 1:
        raise ConfigError(f"{name} is the name of both {files[0]} and {files[1]}; give one of these paths")
    return files[0] if files else None


@lru_cache(maxsize=1)
def _plugin_folders(search_path: tuple[str, ...]) -> list[Path]:
    """An entry point's value is a folder inside a package, written with dots."""
    folders = []
    for entry in entry_points(group=_ENTRY_POINT_GROUP):
        package, *parts = entry.module.split(".")
        spec = find_spec(package)
        folders += [Path(each, *parts) for each in (spec and spec.submodule_search_locations) or ()]
    return list(dict.fromkeys(folders))
