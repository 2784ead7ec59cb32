"""Joins a learner to its envs, and between its updates keeps the curve, checkpoints and evaluations."""

import shutil
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from copy import deepcopy
from dataclasses import replace
from pathlib import Path
from typing import Any

from simdeck.config import Config
from simdeck.config.references import with_references
from simdeck.config.tree import plain
from simdeck.core.checks import require_finite
from simdeck.core.seeds import derived_seeds
from simdeck.errors import BadResultError
from simdeck.experiments.episode import EpisodeResult
from simdeck.experiments.folders import json_text, package_versions
from simdeck.experiments.run import SUMMARY, evaluate, task_names
from simdeck.experiments.trained import checkpoints
from simdeck.experiments.trained.evaluations import write_evaluation
from simdeck.experiments.trained.history import History, Point
from simdeck.experiments.trained.plan import Plan, evaluation_config, spaces_outline, with_opponents
from simdeck.experiments.trained.statistics import save_statistics, statistics_files, with_statistics
from simdeck.experiments.training.callbacks import Callback
from simdeck.experiments.training.curve import draw_curve
from simdeck.experiments.training.games import GameMeans
from simdeck.experiments.training.tensorboard import EventFile
from simdeck.integrations.rows import RowStep
from simdeck.learners.experience import Experience
from simdeck.learners.replay import RESUME_ONLY
from simdeck.registry import import_object
from simdeck.stored import write_atomically

FORMAT = 1
_CURVE_POINTS, _CHECKPOINTS, _EVALUATIONS = 50, 20, 5
_EVALUATION_KEYS = ("engine", "seed", "mean_return", "returns", "measures", "agent_mean_returns")
# Places under the config's seed. Runs and sweeps play that seed's own episodes, so all three differ.
_CHOOSING, _CHECKING = (1, 0), (1, 1)


class Trainer:
    """One sitting of a training, from the folder's last checkpoint, if it has one, to the end."""

    def __init__(
        self, plan: Plan, folder: Path, on_progress: Callable[[int, str], None], callbacks: Sequence[Callback]
    ) -> None:
        self._plan = plan
        self._options = options = plan.task.options
        self._folder = folder
        self._on_progress = on_progress
        self._history = History(folder)
        self._start = next(reversed(checkpoints.list_checkpoints(folder)), None)
        self._seen = self._start.steps if self._start else 0
        """The steps at the last look at what is due."""
        self._began = time.monotonic() - (self._start.description.seconds if self._start else 0.0)
        self._games = GameMeans(plan.task.agents, plan.config.measures)
        self._stages = sorted(options.curriculum.items())
        """Those of the curriculum that are still to come."""
        self._callbacks = [*map(import_object, options.callbacks), *callbacks]

    def run(self, files: dict[str, str]) -> dict[str, Any]:
        """Train, and return the summary, which names `files`: the digests of those that the config names."""
        with ExitStack() as cleanup:
            self._open(cleanup)
            self._history.rewind(self._seen)
            (self._folder / SUMMARY).unlink(missing_ok=True)
            self._keep(evaluate=self._seen == 0 or bool(self._start and self._start.description.to_evaluate))
            if self._seen < self._options.steps:
                self._learn()
            self._add_point()
            self._keep(evaluate=True)
        self._draw()
        summary = self._summary() | {"files": files}
        self._on_progress(self._experience.steps, self._games.remark)
        write_atomically(self._folder / SUMMARY, json_text(summary, indent=2) + "\n")
        return summary

    def _open(self, cleanup: ExitStack) -> None:
        plan, steps, origin = self._plan, self._seen, self._start or self._plan.start_from
        config = plan.with_envs()
        if origin:
            config = with_statistics(config, origin, frozen=False, resuming=origin is self._start)
        experience = Experience(with_opponents(config, self._folder), plan.task.input, self._count)
        self._experience = cleanup.enter_context(closing(experience))
        self._experience.steps = steps
        self._follow_curriculum()
        events = EventFile(self._folder / "tensorboard", steps if self._start else None)
        self._events = cleanup.enter_context(closing(events))
        # Derived, so that neither a resumed run nor the next seed plays the same episodes again.
        # Halved, to leave room below 2**31 for the seed of each env.
        seed = derived_seeds([config.seed or 0, steps, 1])[0] >> 1
        self._learner = plan.learner(plan.task, self._experience, events.log, self._folder, seed)
        cleanup.callback(self._learner.close)
        if origin:
            with origin.reading() as folder:
                self._learner.load(folder, steps) if self._start else self._learner.load_weights(folder)

    def _learn(self) -> None:
        try:
            self._learner.learn(self._between_updates)
        except Exception as error:
            self._require_finite_weights()  # Such weights fail in many ways, none of which names them.
            if isinstance(error, BadResultError):
                error.add_note(f"Training had reached step {self._experience.steps:,}.")
            raise

    def _require_finite_weights(self) -> None:
        for name, values in self._learner.weights().items():
            try:
                require_finite(values, f"at step {self._experience.steps:,}, the learner's weight {name}")
            except BadResultError as error:
                raise BadResultError(f"{error}; lower the learning rate, or scale the rewards") from None

    def _count(self, step: RowStep) -> None:
        self._games.add(step)
        self._follow_curriculum()
        self._on_progress(self._experience.steps, self._games.remark)

    def _follow_curriculum(self) -> None:
        while self._stages and self._stages[0][0] <= self._experience.steps:
            self._experience.envs.configure(list(self._stages.pop(0)[1]))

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

    def _add_point(self) -> None:
        if point := self._games.take_point():
            self._record("train", point)

    def _keep(self, *, evaluate: bool) -> None:
        """Write a checkpoint. Keep the newest, the best, and any that a restarted env would load."""
        steps = self._experience.steps
        if steps not in [each.steps for each in checkpoints.list_checkpoints(self._folder)]:
            self._require_finite_weights()
            checkpoints.write_checkpoint(self._folder, steps, self._description(evaluate), self._fill)
        evaluated = [point["steps"] for point in self._history.of("eval")]
        if evaluate and self._options.eval.episodes and steps not in evaluated:
            self._evaluate()
        best = self._history.best()
        found = checkpoints.list_checkpoints(self._folder)
        wanted = {best and best["steps"], *(each.steps for each in found[-self._options.kept_checkpoints :])}
        if self._start and steps < self._options.steps:
            wanted.add(self._start.steps)
        for checkpoint in found:
            if checkpoint.steps not in wanted:
                checkpoints.remove_checkpoint(checkpoint)
            elif checkpoint.steps != steps:
                shutil.rmtree(checkpoint.folder / RESUME_ONLY, ignore_errors=True)
        self._events.flush()

    def _fill(self, folder: Path) -> None:
        self._learner.save(folder)
        save_statistics(self._plan.config, self._experience.envs, folder)

    def _description(self, evaluate: bool) -> checkpoints.Description:
        train = self._options.model_dump(include={"library", "algorithm", "hyperparameters"})
        train |= {"groups": plain(self._options.groups)} if self._options.groups else {}
        # Numbers stay, since the network has them too.
        texts = [each for each in self._plan.config.references if isinstance(each.value, str)]
        stored = with_references(train, texts, ("train",))
        return checkpoints.Description(
            seconds=self._seconds(),
            to_evaluate=evaluate,
            train=stored,
            has_variables=stored != train,
            deterministic=self._options.eval.deterministic,
            spaces=spaces_outline(self._plan.task),
            statistics=statistics_files(self._plan.config),
            ignores_layout=self._plan.task.ignores_layout,
        )

    def _evaluate(self) -> None:
        earlier = self._history.of("eval")
        # Evaluations that name no seed had the config's, and those of one training must compare.
        place = None if earlier and "seed" not in earlier[0] else _CHOOSING
        checkpoint = checkpoints.list_checkpoints(self._folder)[-1]
        config = self._evaluation_config(checkpoint, place)
        episodes: list[EpisodeResult] = []
        values = self._play(config, episodes.append)
        write_evaluation(checkpoint, config, sorted(episodes, key=lambda each: each.episode))
        self._record("eval", values | self._options.changed("cost_limit"))
        self._draw()

    def _best_measured_afresh(self) -> dict[str, Any] | None:
        """The best checkpoint on new episodes, since the highest of many evaluations is partly luck."""
        best = self._history.best()
        if best is None or len(self._history.of("eval")) == 1:
            return best and _values(best)
        kept = {each.steps: each for each in checkpoints.list_checkpoints(self._folder)}
        if best["steps"] not in kept:
            return None
        return _values(best) | self._play(self._evaluation_config(kept[best["steps"]], _CHECKING))

    def _evaluation_config(self, checkpoint: checkpoints.Checkpoint, place: tuple[int, ...] | None) -> Config:
        config = evaluation_config(self._plan.config, str(checkpoint.folder.resolve()))
        return replace(config, seed=derived_seeds(config.seed or 0, place)[0]) if place else config

    def _play(
        self, config: Config, on_episode: Callable[[EpisodeResult], None] | None = None
    ) -> dict[str, Any]:
        """Play a checkpoint from the disk in envs of its own, as `simdeck run` would."""
        self._on_progress(self._experience.steps, "evaluating")
        summary = evaluate(config, on_episode)
        return {key: summary[key] for key in _EVALUATION_KEYS if key in summary}

    def _record(self, kind: str, values: dict[str, Any]) -> None:
        steps = self._experience.steps
        point = self._history.add(kind, steps, seconds=self._seconds(), **values)
        by_agent = {
            f"mean_return/{agent}": each for agent, each in point.get("agent_mean_returns", {}).items()
        }
        for name, value in (point | point.get("measures", {}) | by_agent).items():
            if isinstance(value, float):
                self._events.log(f"{kind}_episodes/{name}", value, steps)
        for callback in self._callbacks:
            callback({"kind": kind, "folder": str(self._folder.resolve())} | deepcopy(_values(point)))

    def _draw(self) -> None:
        config, options = self._plan.config, self._options
        algorithm = options.algorithm.rpartition(":")[2]
        title = f"{config.env.type} on the {config.engine.name} engine: {options.library} {algorithm}"
        draw_curve(self._history, title, self._folder)

    def _seconds(self) -> float:
        return round(time.monotonic() - self._began, 3)

    def _summary(self) -> dict[str, Any]:
        config, evaluations = self._plan.config, self._history.of("eval")
        return {
            "format": FORMAT,
            "env": config.env.type,
            "engine": config.engine.name,
            **task_names(config),
            "library": self._options.library,
            "algorithm": self._options.algorithm,
            "seed": config.seed,
            "steps": self._experience.steps,
            "seconds": self._seconds(),
            "eval": _values(evaluations[-1]) if evaluations else None,
            "best_eval": self._best_measured_afresh(),
            "versions": package_versions(config, self._plan.task.record.distributions),
        }


def _values(point: Point) -> dict[str, Any]:
    return {key: value for key, value in point.items() if key not in ("format", "kind")}
