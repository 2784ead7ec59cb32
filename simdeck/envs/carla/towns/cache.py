"""Keeps each town's survey on disk, so that CARLA's reader goes through a town once for all processes."""

import hashlib
import inspect
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import carla
import numpy as np

from simdeck.caches import user_cache
from simdeck.driving.task.birds_eye import RoadMap
from simdeck.envs.carla.towns.survey import survey
from simdeck.envs.carla.towns.tables import Survey, Town
from simdeck.locks import acquire_lock
from simdeck.stored import replacing

_WAIT_FOR_OTHER_PROCESS_S = 120.0


def cached_survey(source: bytes, reader: Callable[[], Any], with_buildings: bool = False) -> Survey:
    """The survey of the `carla.Map` that `reader` makes from `source`. It is called only on a miss."""
    name = hashlib.sha256(_version() + bytes([with_buildings]) + source).hexdigest()[:32]
    with ExitStack() as held:
        file = None
        with suppress(OSError):  # Without a cache, each process reads the town for itself.
            file = user_cache() / "towns" / f"{name}.npz"
            file.parent.mkdir(parents=True, exist_ok=True)
            held.enter_context(acquire_lock(file.with_suffix(".lock"), _WAIT_FOR_OTHER_PROCESS_S))
        with suppress(OSError, ValueError, KeyError, EOFError, BadZipFile):
            if file is not None:
                return _load(file)
        found = survey(reader(), with_buildings)
        with suppress(OSError):
            if file is not None:
                _save(found, file)
        return found


@cache
def _version() -> bytes:
    """Of all the code that a survey depends on."""
    carla_folder, driving_folder = Path(__file__).parents[1], Path(inspect.getfile(RoadMap)).parents[1]
    files = [*carla_folder.glob("towns/*.py"), *carla_folder.glob("opendrive/*.py")]
    files += [driving_folder / name for name in ("road_users.py", "roads/conflicts.py", "task/birds_eye.py")]
    return b"".join(file.read_bytes() for file in sorted(files)) + inspect.getfile(carla).encode()


def _save(found: Survey, file: Path) -> None:
    arrays = (
        found._asdict() | found.town._asdict() | {f"roads_{k}": v for k, v in found.roads._asdict().items()}
    )
    del arrays["town"], arrays["roads"]
    with replacing(file) as partial, partial.open("wb") as output:
        np.savez(output, **arrays)


def _load(file: Path) -> Survey:
    with np.load(file) as arrays:
        town = Town(*(_aligned(arrays[name]) for name in Town._fields))
        roads = RoadMap(*(_aligned(arrays[f"roads_{name}"]) for name in RoadMap._fields))
        return Survey(town, roads, *(_aligned(arrays[name]) for name in Survey._fields[2:]))


def _aligned(array: Any) -> Any:
    """A file does not say that a table's rows were aligned, and numba would take it for another type."""
    if array.dtype.names is None:
        return array
    return array.view(np.dtype([(name, array.dtype[name]) for name in array.dtype.names], align=True))
