"""Find the installed game, its versions and its maps."""

import csv
import os
import re
import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path, PureWindowsPath

from simdeck.errors import ConfigError, UnavailableError, did_you_mean
from simdeck.stored import MIB, read_limited

MAP_SUFFIX = ".sc2map"
MAX_MAP_BYTES = 256 * MIB
BASE_BUILD = re.compile(r"Base(\d{1,9})")
DOWNLOADS = "https://github.com/Blizzard/s2client-proto#downloads"


@dataclass(frozen=True)
class Build:
    """A binary, and the data for it. With no `data_version` the game takes its active data."""

    base_build: int
    data_version: str = ""


@dataclass(frozen=True)
class _Platform:
    """Where the game is on one operating system."""

    executable: str
    usual_folder: str
    settings_folder: str | None = None
    """Holds ExecuteInfo.txt, in which the game notes where it was last run from."""


_PLATFORMS = {
    "linux": _Platform("SC2_x64", "~/StarCraftII"),
    "darwin": _Platform(
        "SC2.app/Contents/MacOS/SC2",
        "/Applications/StarCraft II",
        settings_folder="~/Library/Application Support/Blizzard/StarCraft II",
    ),
}


@cache
def known_builds() -> Mapping[str, Build]:
    """The builds of the released versions, by names such as `4.10.0`."""
    rows = csv.DictReader(Path(__file__).with_name("versions.csv").read_text().splitlines())
    return {row["version"]: Build(int(row["base_build"]), row["data_version"]) for row in rows}


@dataclass(frozen=True)
class Install:
    """A folder with the game in it."""

    folder: Path
    system: str = sys.platform

    @classmethod
    def find(cls, chosen: Path | None = None, system: str = sys.platform) -> "Install":
        """The chosen folder, or else `SC2PATH`, or else the folder that the game's installer uses."""
        named = chosen or os.environ.get("SC2PATH")
        candidates = [Path(named)] if named else _usual_folders(_platform(system))
        for folder in candidates:
            install = cls(folder.expanduser().absolute(), system)
            if install.base_builds():
                return install
        raise UnavailableError(
            f"StarCraft II is not in {' or '.join(map(str, candidates))}: there is no "
            f"Versions/Base*/{_platform(system).executable}. Install it ({DOWNLOADS}) and set SC2PATH or "
            "the option game_dir, or try the stand-in with engine=standin"
        )

    def base_builds(self) -> list[int]:
        numbers = (each.name.removeprefix("Base") for each in self.folder.glob("Versions/Base*"))
        builds = [int(number) for number in numbers if number.isdecimal()]
        return sorted(build for build in builds if self._executable(build).is_file())

    def build(self, version: str) -> Build:
        """The build for a value of the option `version`."""
        if named := BASE_BUILD.fullmatch(version):
            return Build(int(named[1]))
        return Build(self.base_builds()[-1]) if version == "latest" else known_builds()[version]

    def command(self, build: Build) -> list[str]:
        """The start of the command line; the launcher adds the address and the scratch folder."""
        installed = self.base_builds()
        if build.base_build not in installed:
            names = ", ".join(describe_build(each) for each in installed)
            raise UnavailableError(
                f"StarCraft II {describe_build(build.base_build)} is not in {self.folder}, which has {names}"
            )
        command = [str(self._executable(build.base_build)), "-dataDir", f"{self.folder}{os.sep}"]
        if build.data_version:
            command += ["-dataVersion", build.data_version.upper()]
        if self.system != "linux":  # There the game has a window, and would fill the screen.
            command += ["-displayMode", "0", "-windowwidth", "640", "-windowheight", "480"]
        return command

    @property
    def environment(self) -> dict[str, str]:
        if self.system != "linux":
            return dict(os.environ)
        libraries = [os.environ.get("LD_LIBRARY_PATH"), str(self.folder / "Libs")]
        return {**os.environ, "LD_LIBRARY_PATH": os.pathsep.join(filter(None, libraries))}

    def maps(self) -> dict[str, Path]:
        """Each map's file, by its path inside the Maps folder, which is what a replay stores."""
        return {
            (Path(parent) / file).relative_to(root).as_posix(): Path(parent) / file
            for root in (self.folder / "maps", self.folder / "Maps")  # Linux builds have used both.
            for parent, _, names in os.walk(root, followlinks=True)
            for file in names
            if file.lower().endswith(MAP_SUFFIX)
        }

    def find_map(self, name: str, source: str = DOWNLOADS) -> tuple[str, Path]:
        """A map's path inside the Maps folder, and its file. An error names `source` as where to get it."""
        files = self.maps()
        path = match_map(name, files, f"in {self.folder / 'Maps'} (map packs: {source})")
        return path, files[path]

    def _executable(self, base_build: int) -> Path:
        return self.folder / "Versions" / f"Base{base_build:05d}" / _platform(self.system).executable


def map_key(name: str) -> str:
    """A key that is equal for `Kairos Junction LE`, `KairosJunction` and `(2)KairosJunctionLE`."""
    bare = re.sub(r"^\(\d+\)|(LE|TE)$", "", name.strip())
    return re.sub(r"\W|_", "", bare).casefold()


def match_map(name: str, paths: Iterable[str], where: str) -> str:
    """The path of the map of that name. Of several, an exact name wins, and then the latest season."""
    stems = {path: PureWindowsPath(path).stem for path in paths}
    exact = [path for path, stem in stems.items() if stem.casefold() == name.casefold()]
    if matches := exact or [path for path, stem in stems.items() if map_key(stem) == map_key(name)]:
        return max(matches)
    known = sorted(set(stems.values()))
    hint = did_you_mean(name, known) or (f"; there are {', '.join(known[:10])}" if known else "")
    raise ConfigError(f"map: there is no map {name!r} {where}{hint}")


def _platform(system: str) -> _Platform:
    return _PLATFORMS.get(system, _PLATFORMS["linux"])


def _usual_folders(platform: _Platform) -> list[Path]:
    note = Path(platform.settings_folder or "").expanduser() / "ExecuteInfo.txt"
    text = (
        read_limited(note, MIB).decode(errors="replace")
        if platform.settings_folder and note.is_file()
        else ""
    )
    last_run = re.findall(r"executable\s*=\s*(.+)[\\/]Versions[\\/]", text)
    return [Path(folder) for folder in (*last_run, platform.usual_folder)]


def describe_build(base_build: int) -> str:
    versions = [name for name, build in known_builds().items() if build.base_build == base_build]
    return f"{'/'.join(versions)} (Base{base_build})" if versions else f"Base{base_build}"
