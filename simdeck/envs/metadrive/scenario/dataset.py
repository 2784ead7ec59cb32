"""A folder of scenes, and the converted copies on disk that all workers share."""

import hashlib
import os
import zlib
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from simdeck.caches import user_cache
from simdeck.driving.cache import RecentCache
from simdeck.envs.metadrive.scenario.description import read_description
from simdeck.envs.metadrive.scenario.options import ScenarioOptions
from simdeck.envs.metadrive.scenario.pickles import load_plain, named_pickles
from simdeck.envs.metadrive.scenario.recording import DTYPES, Recording, recording_of
from simdeck.errors import ConfigError
from simdeck.kernels import Array
from simdeck.stored import MIB, replacing

_SUMMARY, _MAPPING = "dataset_summary.pkl", "dataset_mapping.pkl"
_MAX_MAPPING_BYTES = 512 * MIB
_FORMAT = 1  # Of a converted copy. It is part of the copy's name, so no other version reads it.


class SceneFile(NamedTuple):
    """A scene's file as it is now."""

    path: str
    size: int
    changed_ns: int


class Dataset:
    """The scenes of a folder: in the order of its summary, or without one in the order of their names.

    Raises:
        ConfigError: The folder has no scenes, or its summary or mapping is damaged.
    """

    def __init__(self, folder: Path) -> None:
        if not folder.is_dir():
            raise ConfigError(f"data_directory: there is no folder {folder}")
        if (folder / _SUMMARY).exists():
            mapping = _read_mapping(folder / _MAPPING)
            names = [f"{mapping.get(name) or '.'}/{name}" for name in named_pickles(folder / _SUMMARY)]
        else:
            found = (each.relative_to(folder) for each in folder.rglob("[!.]*.pkl"))
            names = sorted(str(each) for each in found if each.name not in (_SUMMARY, _MAPPING))
        if not names:
            raise ConfigError(f"data_directory: {folder} has no scenes, which are files like sd_NAME.pkl")
        self.folder, self._names = folder, names
        self._moving: dict[range, list[int]] = {}

    def __len__(self) -> int:
        return len(self._names)

    def __reduce__(self) -> tuple[Any, ...]:
        return open_dataset, (self.folder,)

    def path(self, number: int) -> Path:
        return self.folder / self._names[number]

    def recording(self, number: int) -> Recording:
        """A scene's tables. Raises `ConfigError`, with the file's name, if it is gone or damaged."""
        path = f"{self.folder}/{self._names[number]}"
        try:
            found = os.stat(path)  # noqa: PTH116  It is called at each reset.
        except OSError as error:
            raise ConfigError(f"{Path(path)}: scene {number} cannot be read: {error.strerror}") from None
        return _recent_recording(SceneFile(path, found.st_size, found.st_mtime_ns))

    def moving_scene(self, scenes: range, turn: int) -> int:
        """Of the scenes whose ego is not parked, the one at this turn; after the last comes the first."""
        moving = self._moving.setdefault(scenes, [])
        for number in range(moving[-1] + 1 if moving else scenes.start, scenes.stop):
            if turn < len(moving):
                break
            if not self.recording(number).is_parked:
                moving.append(number)
        if not moving:
            raise ConfigError(
                f"in every scene from {scenes.start} to {scenes[-1]} of {self.folder}, the ego is parked"
            )
        return moving[turn % len(moving)]


def scene_in_turn(options: ScenarioOptions, turn: int) -> int:
    """The scene of an episode, if they are taken in order."""
    dataset = open_dataset(options.data_directory)
    scenes = options.scenes(len(dataset))
    return dataset.moving_scene(scenes, turn) if options.mend_parked else scenes[turn % len(scenes)]


def open_dataset(folder: Path | None) -> Dataset:
    """The dataset of a folder, which the envs of a process share until its files change."""
    if folder is None:
        raise ConfigError(
            "metadrive_scenario needs data_directory: a ScenarioNet dataset, or a folder of scenes"
        )
    changed = [
        each.stat().st_mtime_ns for each in (folder, folder / _SUMMARY, folder / _MAPPING) if each.exists()
    ]
    return _recent_dataset(folder, *changed)


@lru_cache(maxsize=8)
def _recent_dataset(folder: Path, *changed_ns: int) -> Dataset:
    return Dataset(folder)


def _read_mapping(path: Path) -> Mapping[str, str]:
    """For each scene, its folder from the dataset's."""
    mapping = (load_plain(path, _MAX_MAPPING_BYTES) if path.exists() else None) or {}
    if not (isinstance(mapping, dict) and all(isinstance(each, str) for each in mapping.values())):
        raise ConfigError(f"{path}: should map each scene's file to its folder")
    return mapping


def _convert_once(file: SceneFile) -> Recording:
    """Read the converted copy, or make it. Where none can be written, each process converts for itself."""
    key = hashlib.sha256(repr((_FORMAT, DTYPES, os.path.realpath(file.path), *file[1:])).encode()).hexdigest()
    copy = user_cache() / "scenes" / key[:2] / key[2:32]
    with suppress(OSError, ValueError):
        return _unpacked(np.fromfile(copy, np.uint8))
    recording = recording_of(read_description(Path(file.path)))
    with suppress(OSError):
        copy.parent.mkdir(parents=True, exist_ok=True)
        with replacing(copy) as partial:
            partial.write_bytes(_packed(recording))
    return recording


_recent_recording = RecentCache(_convert_once)


def _packed(recording: Recording) -> bytes:
    """A checksum, the tables' lengths, and the tables, each in whole words of 8 bytes."""
    parts = [np.array([len(table) for table in recording.tables], np.int64), *recording.tables]
    content = b"".join(part.tobytes() + bytes(-part.nbytes % 8) for part in parts)
    return zlib.crc32(content).to_bytes(8, "little") + content


def _unpacked(content: Array) -> Recording:
    if len(content) <= 8 or zlib.crc32(content[8:].data) != int.from_bytes(content[:8].data, "little"):
        raise ValueError("the copy is damaged")
    tables, at = [], 8 * (1 + len(DTYPES))
    for dtype, count in zip(DTYPES, content[8:at].view(np.int64).tolist(), strict=True):
        tables.append(content[at : at + count * dtype.itemsize].view(dtype))
        at += tables[-1].nbytes + -tables[-1].nbytes % 8
    return Recording.of_tables(tables)
