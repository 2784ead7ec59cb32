"""A dataset on disk.

`dataset.json` has the format and the feature options, and `z.json` every game's strategy. In `games/`, one
player's side of a replay is `NAME.steps`, and `NAME.json`, which describes it and is written last.
A steps file is zlib blocks, one for each step's record, and then the offsets at which they start and end.
"""

import json
import os
import zlib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from simdeck.envs.sc2.features import strategy
from simdeck.envs.sc2.features.fake_data import step_schema
from simdeck.envs.sc2.features.options import FeatureOptions
from simdeck.envs.sc2.features.schema import Field
from simdeck.errors import ConfigError
from simdeck.locks import acquire_lock
from simdeck.stored import MIB, Format, read_limited, replacing, write_atomically

FORMAT = Format("a dataset's manifest", max_bytes=MIB)
OFFSET = np.dtype("<u8")
_MANIFEST, _LOCK = "dataset.json", ".lock"
_FASTEST = 1
_DESCRIPTION = {"replay": str, "player": int, "steps": int, "strategy": dict}


class DatasetFolder:
    """An existing dataset. It keeps no file open, so a loader's worker processes can share it."""

    def __init__(self, path: Path) -> None:
        self.path = path
        if not (path / _MANIFEST).is_file():
            raise ConfigError(f"{path} is not a dataset: it has no {_MANIFEST}")
        self.options = FORMAT.read(
            path / _MANIFEST, lambda manifest: FeatureOptions.parse(manifest.get("feature"))
        )
        self.record = _record(step_schema(self.options.spatial_size))

    @classmethod
    def for_writing(cls, path: Path, options: FeatureOptions) -> "DatasetFolder":
        """A new dataset, or one that was begun with the same options."""
        if path.exists() and not (path / _MANIFEST).exists() and not _is_unused(path):
            raise ConfigError(f"{path} is in use and is not a dataset; choose a new or empty folder")
        manifest = {"format": FORMAT.number, "feature": options.model_dump(mode="json")}
        try:
            path.mkdir(parents=True, exist_ok=True)
            with acquire_lock(path / _LOCK, timeout_s=60):
                if not (path / _MANIFEST).exists():
                    _write_json(path / _MANIFEST, manifest)
            (path / "games").mkdir(exist_ok=True)
        except OSError as error:
            raise ConfigError(f"cannot write a dataset in {path}: {error}") from None
        folder = cls(path)
        changed = [f"{name} {old}" for name, old in folder.options if old != getattr(options, name)]
        if changed and folder.games():
            raise ConfigError(
                f"{path} was written with {', '.join(changed)}; use the same, or another folder"
            )
        if changed:  # Nothing came of the earlier attempt, perhaps because of these very options.
            _write_json(path / _MANIFEST, manifest)
        return cls(path)

    def games(self) -> list[dict[str, Any]]:
        """The description of each finished game, in an order that does not depend on when it was added."""
        games = map(_read_description, self.path.glob("games/[!.]*.json"))
        return sorted(games, key=lambda game: (game["replay"], game["name"]))

    def has(self, name: str) -> bool:
        return self._file(name, "json").is_file()

    def add(self, name: str, description: Mapping[str, Any], steps: Iterable[Mapping[str, Any]]) -> int:
        """Store a game as its steps arrive. If they stop with an error, nothing of it is left."""
        offsets = [0]
        with replacing(self._file(name, "steps")) as partial, partial.open("wb") as file:
            for step in steps:
                record = np.zeros((), self.record)
                _pack(record, step)
                file.write(zlib.compress(record.tobytes(), _FASTEST))
                offsets.append(file.tell())
            file.write(np.array(offsets, OFFSET).tobytes())
        if DatasetFolder(self.path).options != self.options:
            raise ConfigError(f"another conversion has begun {self.path} again with other options")
        _write_json(self._file(name, "json"), {**description, "steps": len(offsets) - 1})
        return len(offsets) - 1

    def write_strategies(self) -> None:
        with acquire_lock(self.path / _LOCK, timeout_s=600):
            strategies = [game["strategy"] for game in self.games()]
            _write_json(self.path / "z.json", {"format": strategy.FORMAT.number, "strategies": strategies})

    def read(self, game: Mapping[str, Any], first: int, count: int) -> np.ndarray:
        """The records of some consecutive steps of a game."""
        path = self._file(game["name"], "steps")
        records = np.empty(count, self.record)
        try:
            with path.open("rb") as file:
                table = file.seek((first - game["steps"] - 1) * OFFSET.itemsize, os.SEEK_END)
                offsets = np.frombuffer(file.read((count + 1) * OFFSET.itemsize), OFFSET).tolist()
                if offsets != sorted(offsets) or offsets[-1] > table:
                    raise ValueError("its offsets are wrong")
                file.seek(offsets[0])
                for row, size in zip(
                    records.view(np.uint8).reshape(count, -1), np.diff(offsets), strict=True
                ):
                    row[:] = np.frombuffer(_inflated(file, size, len(row)), np.uint8)
        except (OSError, ValueError, OverflowError, zlib.error) as error:
            raise ConfigError(f"{path} is damaged at step {first}: {error}") from None
        return records

    def _file(self, name: str, ending: str) -> Path:
        return self.path / "games" / f"{name}.{ending}"


def _inflated(file: BinaryIO, packed_bytes: int, record_bytes: int) -> bytes:
    """The next block's record. Whatever the file says, no more than twice a record's size is read."""
    inflater = zlib.decompressobj()
    record = inflater.decompress(file.read(min(packed_bytes, 2 * record_bytes)), record_bytes + 1)
    if not inflater.eof or len(record) != record_bytes:
        raise ValueError("a block does not hold one step")
    return record


def _is_unused(path: Path) -> bool:
    return path.is_dir() and all(entry.name.startswith(".") for entry in path.iterdir())


def _record(fields: Mapping[str, Any] | Field) -> np.dtype[Any]:
    if isinstance(fields, Field):
        return np.dtype((fields.dtype.newbyteorder("<"), fields.shape))
    return np.dtype([(name, _record(field)) for name, field in fields.items()])


def _pack(record: np.ndarray, values: Any) -> None:
    """Copy nested values in. Entity arrays and selections are shorter than their room, and zeros pad them."""
    if record.dtype.names is None:
        record[(slice(len(values)),) if record.ndim else ()] = values
    for name in record.dtype.names or ():
        _pack(record[name], values[name])


def _write_json(path: Path, content: Mapping[str, Any]) -> None:
    write_atomically(path, json.dumps(content) + "\n")


def _read_description(path: Path) -> dict[str, Any]:
    data = read_limited(path, FORMAT.max_bytes)
    try:
        game: dict[str, Any] = json.loads(data)
        whole = all(isinstance(game[key], kind) for key, kind in _DESCRIPTION.items()) and game["steps"] >= 0
    except (ValueError, KeyError, TypeError, RecursionError):
        whole = False
    if not whole:
        raise ConfigError(f"{path} is damaged: it should be a mapping with {', '.join(_DESCRIPTION)}")
    return game | {"name": path.stem}
