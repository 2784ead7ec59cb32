"""Joins a learner to its envs, and between its updates keeps the curve, checkpoints and evaluations."""

import time
from collections import deque
from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
from torch.utils.tensorboard import SummaryWriter

from simdeck.config import load_config
from simdeck.experiments.folders import json_text, package_versions
from simdeck.experiments.run import SUMMARY, summarize
from simdeck.experiments.scheduling import play_episodes
from simdeck.experiments.trained import checkpoints
from simdeck.experiments.trained.history import History
from simdeck.experiments.trained.plan import Plan, spaces_outline
from simdeck.experiments.trained.policy import with_trained_statistics
from simdeck.experiments.training.curve import draw_curve
from simdeck.integrations.rows import RowStep
from simdeck.learners.base import torch_threads
from simdeck.learners.experience import Experience
from simdeck.stored import write_atomically

FORMAT = 1
_CURVE_POINTS, _CHECKPOINTS, _EVALUATIONS = 50, 20, 5
_RECENT_GAMES = 20


class Trainer:
    def __init__(self, plan: Plan, folder: Path, on_progress: Callable[[int, str], None]) -> None:
        self._plan = plan
        self._options = plan.task.options
        self._folder = folder
        self._on_progress = on_progress
        self._history = History(folder)
        self._start = next(reversed(checkpoints.list_checkpoints(folder)), None)
        self._seen = self._start.steps if self._start else 0
        """The steps at the last look at what is due."""
        self._began = time.monotonic() - (self._start.facts()["seconds"] if self._start else 0.0)
        self._games: list[tuple[float, int]] = []
        """Since the curve's last point."""
        self._recent_returns: deque[float] = deque(maxlen=_RECENT_GAMES)

    def run(self) -> dict[str, Any]:
        """Returns the summary."""
        with ExitStack() as cleanup:
            self._open(cleanup)
            self._history.rewind(self._seen)
            (self._folder / SUMMARY).unlink(missing_ok=True)
            self._keep(evaluate=self._seen == 0 or self._was_due_an_evaluation())
            if self._seen < self._options.steps:
                self._learner.learn(self._between_updates)
            self._add_point()
            self._keep(evaluate=True)
            self._on_progress(self._experience.steps, self._remark())
        self._draw()
        summary = self._summary()
        write_atomically(self._folder / SUMMARY, json_text(summary, indent=2) + "\n")
        return summary

    def _open(self, cleanup: ExitStack) -> None:
        plan, steps = self._plan, self._seen
        if self._options.threads:
            cleanup.enter_context(torch_threads(self._options.threads))
        config = plan.config
        if self._start:
            config = self._start.with_statistics(config, frozen=False)
        self._experience = cleanup.enter_context(
            closing(Experience(config, plan.task.network_input(), self._count))
        )
        self._experience.steps = steps
        self._writer = cleanup.enter_context(
            SummaryWriter(self._folder / "tensorboard", purge_step=steps + 1 if self._start else None)
        )
        # Hashed, so that neither a resumed run nor the next seed plays the same episodes again.
        seed = int(np.random.SeedSequence([config.seed or 0, steps, 1]).generate_state(1)[0] >> 2)
        self._learner = plan.learner(plan.task, self._experience, self._writer, self._folder, seed)
        cleanup.callback(self._learner.close)
        if self._start:
            with checkpoints.reading(self._start):
                self._learner.load(self._start.folder, steps)

    def _count(self, step: RowStep) -> None:
        self._games += step.games.values()
        self._recent_returns.extend(raw_return for raw_return, _ in step.games.values())
        self._on_progress(self._experience.steps, self._remark())

    def _between_updates(self) -> None:
        options = self._options
        evaluate = options.eval.episodes > 0 and self._passed(options.eval.every, _EVALUATIONS)
        if self._passed(None, _CURVE_POINTS):
            self._add_point()
        if evaluate or self._passed(options.checkpoint_every, _CHECKPOINTS):
            self._keep(evaluate=evaluate)
        self._seen = self._experience.steps

    def _passed(self, every: int | None, default_count: int) -> bool:
        interval = every or max(self._options.steps // default_count, 1)
        return self._experience.steps // interval > self._seen // interval

    def _was_due_an_evaluation(self) -> bool:
        return self._start is not None and bool(self._start.facts()["to_evaluate"])

    def _add_point(self) -> None:
        games, self._games = self._games, []
        if games:
            mean_return, mean_length = map(fmean, zip(*games, strict=True))
            self._record("train", episodes=len(games), mean_return=mean_return, mean_length=mean_length)

    def _keep(self, *, evaluate: bool) -> None:
        """Only the last checkpoint stays, with the best, and the one that restarted envs read."""
        steps = self._experience.steps
        if steps not in [each.steps for each in checkpoints.list_checkpoints(self._folder)]:
            checkpoints.write_checkpoint(self._folder, steps, self._facts(evaluate), self._fill)
        if evaluate and steps not in [point["steps"] for point in self._history.of("eval")]:
            self._evaluate()
        best = self._history.best()
        wanted = {steps, best and best["steps"]}
        if self._start and steps < self._options.steps:
            wanted.add(self._start.steps)
        for checkpoint in checkpoints.list_checkpoints(self._folder):
            if checkpoint.steps not in wanted:
                checkpoints.remove_checkpoint(checkpoint)
        self._writer.flush()

    def _fill(self, folder: Path) -> None:
        self._learner.save(folder)
        checkpoints.save_statistics(self._plan.config, self._experience.envs, folder)

    def _facts(self, evaluate: bool) -> dict[str, Any]:
        return {
            "seconds": self._seconds(),
            "to_evaluate": evaluate,
            "train": self._options.model_dump(include={"library", "algorithm", "hyperparameters"}),
            "deterministic": self._options.eval.deterministic,
            "spaces": spaces_outline(self._plan.task),
            "observation_normalisers": checkpoints.observation_normalisers(self._plan.config),
        }

    def _evaluate(self) -> None:
        """As `simdeck run` would: from the checkpoint on disk, in envs of its own."""
        if self._plan.evaluation is None:
            return
        self._on_progress(self._experience.steps, "evaluating")
        policy = {"run.policy": str(self._folder.resolve())}
        config = with_trained_statistics(load_config(self._plan.evaluation, policy))
        with closing(play_episodes(config, range(config.run.episodes), self._folder, lambda: None)) as played:
            summary = summarize(config, list(played), 1.0)
        self._record(
            "eval", **{key: summary[key] for key in ("engine", "mean_return", "returns", "measures")}
        )
        self._draw()

    def _record(self, kind: str, **values: Any) -> None:
        steps = self._experience.steps
        self._history.add(kind, steps, seconds=self._seconds(), **values)
        for name, value in (values | values.get("measures", {})).items():
            if isinstance(value, float):
                self._writer.add_scalar(f"{kind}_episodes/{name}", value, steps)

    def _remark(self) -> str:
        return f"mean return {fmean(self._recent_returns):.4g}" if self._recent_returns else ""

    def _draw(self) -> None:
        config, options = self._plan.config, self._options
        title = f"{config.env.type} on the {config.engine.name} engine: {options.library} {options.algorithm}"
        draw_curve(self._history, title, self._folder)

    def _seconds(self) -> float:
        return round(time.monotonic() - self._began, 3)

    def _summary(self) -> dict[str, Any]:
        config, evaluations = self._plan.config, self._history.of("eval")
        return {
            "format": FORMAT,
            "env": config.env.type,
            "engine": config.engine.name,
            "library": self._options.library,
            "algorithm": self._options.algorithm,
            "seed": config.seed,
            "steps": self._experience.steps,
            "seconds": self._seconds(),
            "eval": _evaluation(evaluations[-1]) if evaluations else None,
            "best_eval": _evaluation(best) if (best := self._history.best()) else None,
            "versions": package_versions(config, ("torch", self._learner.package)),
        }


def _evaluation(point: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in point.items() if key not in ("format", "kind")}
