"""A trained policy as an ONNX file, with the normalisers that it was trained behind."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

import numpy as np

from simdeck.config.load import merged
from simdeck.config.sources import RUN_CONFIG
from simdeck.errors import ConfigError
from simdeck.experiments.trained.checkpoints import Checkpoint
from simdeck.experiments.trained.named_code import checked_options
from simdeck.experiments.trained.policy import choose_checkpoint
from simdeck.learners.base import Normaliser, learner_class
from simdeck.registry import WRAPPER_REGISTRY
from simdeck.registry.imports import import_source
from simdeck.stored import replacing
from simdeck.wrappers.moments import read_statistics
from simdeck.wrappers.normalize import NormalizeObservation
from simdeck.wrappers.parts import ObservationWrapper


def export(
    run: str | os.PathLike[str],
    out: str | os.PathLike[str],
    *,
    checkpoint: Literal["last", "best"] = "last",
    group: str | None = None,
    imports: tuple[str, ...] = (),
) -> Path:
    """Write a training's policy as ONNX, as `simdeck export` does. It builds no env.

    Args:
        run: A training folder, or one of its checkpoints.
        out: The file to write, which must not exist.
        checkpoint: Which of the folder's to take.
        group: For a training with `train.groups`, whose policy.
        imports: The files or modules that register a learner of your own.

    Raises:
        ConfigError: If the learner, or the wrappers that it was trained with, cannot be exported.
    """
    path = Path(out).expanduser()
    if path.exists():
        raise ConfigError(f"{path} exists; choose another --out, or delete it")
    for source in imports:
        import_source(source)
    chosen, _ = choose_checkpoint(Path(run).expanduser().resolve(), {"checkpoint": checkpoint})
    options = checked_options(chosen, imports)
    if group and not options.groups:
        raise ConfigError(f"--group: {run} has one policy for all its agents")
    with chosen.reading() as folder:
        model = learner_class(options).export(folder, group, list(_normalisers(chosen)))
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as partial:
        partial.write_bytes(model)
    return path


def _normalisers(checkpoint: Checkpoint) -> Iterator[Normaliser]:
    """The model takes what the other wrappers give, so those that come after a normaliser must not mind."""
    files, is_after_one = list(checkpoint.description.statistics.get("observations", ())), False
    if not files:
        return
    # Read as plain data, since loading the config would run its imports.
    for wrapper in merged(checkpoint.folder.parents[1] / RUN_CONFIG)[0].data()["wrappers"]:
        ((name, options),) = wrapper.items()
        if name == "normalize_observation":
            moments = next(iter(read_statistics(checkpoint.folder / files.pop(0)).values()))
            spread = np.sqrt(moments.variance + NormalizeObservation.epsilon)
            part = "" if options["key"] is None else str(options["key"])
            yield Normaliser(part, moments.mean, spread, options["clip"])
            is_after_one = True
        elif is_after_one and name != "frame_stack" and _may_change_observations(name):
            raise ConfigError(f"{name} comes after normalize_observation, so the model cannot hold that one")
    if files:
        raise ConfigError(f"{checkpoint.folder} has a normaliser of your own, which cannot be exported")


def _may_change_observations(name: str) -> bool:
    if name not in WRAPPER_REGISTRY:
        return True
    wrapper = WRAPPER_REGISTRY.get(name)
    return not wrapper.__module__.startswith("simdeck.wrappers.") or issubclass(wrapper, ObservationWrapper)
