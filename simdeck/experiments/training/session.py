"""One run of `simdeck train`, from its folder to its summary."""

import errno
import logging
import os
import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from simdeck.config import Config, Overrides, Source, load_config
from simdeck.config.load import load_for_episodes
from simdeck.config.run_sources import read_sources
from simdeck.config.sources import RUN_CONFIG
from simdeck.config.vector import VectorOptions
from simdeck.errors import ConfigError
from simdeck.experiments.folders import LOCK, claim_folder, held, is_only_claimed
from simdeck.experiments.provenance import changes_since, record_sources, remove_sources
from simdeck.experiments.run import Run
from simdeck.experiments.trained.checkpoints import CHECKPOINTS, list_checkpoints
from simdeck.experiments.trained.history import PROGRESS
from simdeck.experiments.trained.plan import make_plan, with_defaults
from simdeck.experiments.training.callbacks import take_callbacks
from simdeck.experiments.training.curve import CURVE
from simdeck.experiments.training.trainer import Trainer
from simdeck.processes.signals import stop_signals_as_interrupts

_OUTPUTS = (LOCK, PROGRESS, CHECKPOINTS, CURVE, "tensorboard", "log")
# None of these changes what is learnt, or how its evaluations compare.
_FREE_ON_RESUME = (
    "run",
    "runtime",
    *(f"vector.{name}" for name in VectorOptions.model_fields if name not in ("overrides", "wrappers")),
    *("train.steps", "train.device", "train.threads", "train.checkpoint_every", "train.eval.every"),
    *("train.keep_checkpoints", "train.callbacks"),
)


def train(
    config: Source,
    overrides: Overrides = None,
    *,
    out: str | os.PathLike[str] | None = None,
    resume: bool = False,
    on_progress: Callable[[int, str], None] = lambda steps, remark: None,
) -> Run:
    """Train an agent and write a run folder, as `simdeck train` does.

    After an error, Ctrl-C, SIGTERM or SIGHUP the folder keeps its last checkpoint.

    Args:
        config: A path, preset, registry name or mapping. To resume, it may be the run's folder.
        overrides: Dotted overrides, such as `train.steps=1e6`. In a mapping, here or as the config,
            `train.callbacks` may hold functions. The folder does not keep those.
        out: The folder to write. By default, a new one under `runs/`.
        resume: Go on from the last checkpoint. If `out` does not exist or is empty, the run starts there.
        on_progress: Called at each step of the envs, with the steps so far and a remark.

    Raises:
        ConfigError: If the config is wrong, or does not fit the env or the folder.
        BadResultError: If a reward, an observation, a loss or a weight is not finite.

    >>> train("nes_demo", ["train.steps=2048", "train.eval.episodes=0"]).summary["steps"]
    2048
    """
    config, overrides, callbacks = take_callbacks(config, overrides)
    loaded = with_defaults(load_for_episodes(config, overrides))
    if resume and _is_unused(out):
        _require_no_training(config, out)
        resume = False
    with stop_signals_as_interrupts():
        folder = _folder_to_resume(config, out, loaded) if resume else None
        earlier = list_checkpoints(folder) if folder else []
        plan = make_plan(loaded, earlier[-1] if earlier else None)
        _name_a_faster_engine(loaded)
        existed = out is not None and Path(out).expanduser().exists()
        folder = folder or _new_folder(out, loaded)
        before = set(folder.iterdir()) - {folder / PROGRESS}
        with held(folder, "training"):
            try:
                for checkpoint in list_checkpoints(folder):
                    checkpoint.state_layout()
                files = record_sources(folder, loaded).files
                return Run(folder, Trainer(plan, folder, on_progress, callbacks).run(files))
            except BaseException as error:
                if isinstance(error, OSError) and error.errno == errno.ENOSPC and error.filename is None:
                    error.filename = str(folder)
                kept = list_checkpoints(folder)
                if kept and kept[-1].steps:
                    error.add_note(f"`simdeck train {folder} --resume` goes on from step {kept[-1].steps:,}")
                elif not resume:
                    _release(folder, before, keep=existed)
                raise


def _name_a_faster_engine(config: Config) -> None:
    engine = config.engine.name
    if engine == "native" or "native" not in [each.name for each in config.record.engines]:
        return
    with suppress(ConfigError):  # It may lack one of the config's options.
        load_config(config, ["env.engine=native"])
        logging.getLogger("simdeck").warning(
            "This trains on the engine %s. For a faster one, add env.engine=native.", engine
        )


def _is_unused(out: str | os.PathLike[str] | None) -> bool:
    """A job that may be requeued passes `--resume` on its first start too."""
    if out is None:
        return False
    folder = Path(out).expanduser()
    if not folder.is_dir():
        return not folder.exists()
    return not any(folder.iterdir()) or _learnt_nothing(folder)


def _learnt_nothing(folder: Path) -> bool:
    """Whether a training was killed there before it had written its config."""
    is_begun = (folder / PROGRESS).is_file() and read_sources(folder) and not (folder / RUN_CONFIG).exists()
    return is_only_claimed(folder, PROGRESS) or bool(is_begun and not list_checkpoints(folder))


def _require_no_training(source: Source, out: object) -> None:
    if not isinstance(source, str | os.PathLike):
        return
    path = Path(source).expanduser()
    folder = path.parent if path.name == RUN_CONFIG else path
    if (folder / RUN_CONFIG).is_file() and list_checkpoints(folder):
        raise ConfigError(
            f"--resume: {out} holds no training, and {folder} does. To go on in {out}, copy the folder there "
            f"first. For a new run with its weights, drop --resume and set train.start_from={folder}"
        )


def _new_folder(out: str | os.PathLike[str] | None, config: Config) -> Path:
    if out is not None and _learnt_nothing(Path(out).expanduser()):
        return Path(out).expanduser()
    try:
        return claim_folder(out, config.env.type, PROGRESS)
    except ConfigError as error:
        if out is not None and Path(out, PROGRESS).expanduser().exists():
            error.add_note("To go on with the training that is there, add --resume.")
        raise


def _folder_to_resume(source: Source, out: str | os.PathLike[str] | None, config: Config) -> Path:
    named = source if out is None else out
    folder = Path(named).expanduser() if isinstance(named, str | os.PathLike) else None
    if folder is None or not all((folder / name).is_file() for name in (RUN_CONFIG, PROGRESS)):
        raise ConfigError(
            f"--resume: {folder or 'the config'} is not a training run's folder; "
            "give one as CONFIG or with --out"
        )
    if changes := changes_since(folder, config, _FREE_ON_RESUME):
        raise ConfigError(
            "--resume goes on with the same experiment, but this one differs:\n"
            + "".join(f"  {line}\n" for line in changes)
            + f"Only these may change: {', '.join(_FREE_ON_RESUME)}\n"
            + f"For a new run with its weights, set train.start_from={folder}"
        )
    return folder


def _release(folder: Path, before: set[Path], *, keep: bool) -> None:
    """Remove what a run that learnt nothing has written, so that the mended command can reuse `--out`."""
    remove_sources(folder)
    for each in map(folder.joinpath, _OUTPUTS):
        if each not in before:
            shutil.rmtree(each) if each.is_dir() else each.unlink(missing_ok=True)
    if not keep:
        with suppress(OSError):
            folder.rmdir()
