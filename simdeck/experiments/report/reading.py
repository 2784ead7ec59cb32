"""Reads the folders of runs, trainings and suites as experiments. It runs none of the code that they name."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from simdeck.config.files import inline_yaml
from simdeck.config.model import record_of
from simdeck.config.reader import read_file
from simdeck.config.run import OTHERS, RunOptions
from simdeck.config.run_sources import read_sources
from simdeck.config.sources import RUN_CONFIG
from simdeck.core.measures import MAIN_MEASURES, Measure
from simdeck.errors import ConfigError
from simdeck.experiments.bench.results import RESULTS, CellResult, Measurement, Results, read_results
from simdeck.experiments.episode import EPISODES, EpisodeResult, columns, read_episodes
from simdeck.experiments.report.experiment import (
    CONFIG,
    FOLDER,
    POLICY,
    RETURN,
    Experiment,
    Point,
    Seed,
    Settings,
)
from simdeck.experiments.run import SUMMARY, SUMMARY_FORMAT
from simdeck.experiments.scores import Estimate, agent_scores, overall_score
from simdeck.experiments.trained.checkpoints import CHECKPOINTS, list_checkpoints
from simdeck.experiments.trained.evaluations import read_evaluation
from simdeck.experiments.trained.history import PROGRESS, History
from simdeck.registry import ENV_REGISTRY, EnvRecord

_NO_SETTINGS = ("format", "seed", "run.episodes", "run.videos", "run.show_observations", "run.dataset")


@dataclass
class Contents:
    """All that some folders hold."""

    experiments: list[Experiment] = field(default_factory=list)
    suites: list[Results] = field(default_factory=list)
    problems: list[tuple[str, str]] = field(default_factory=list)
    """What is missing or unfinished, each with its cause."""
    versions: dict[str, None] = field(default_factory=dict)
    """Of packages, as in `numpy 2.1`."""


@dataclass(frozen=True)
class _Folder:
    """A run, or a training with its last evaluation."""

    path: Path
    settings: Settings
    env: Settings
    seed: int
    """That of the training, if it is one or plays one."""
    episodes: list[EpisodeResult]
    costs: dict[str, float]
    policies: RunOptions
    curve: list[Point] | None = None
    """None for a run."""
    plays_an_agent: bool = False


def read_folders(paths: Iterable[Path], over: str) -> Contents:
    """The experiments of these folders, with their curves over `steps` or `time`."""
    contents, pools = Contents(), list[list[_Folder]]()
    for path in {each.resolve(): each for each in paths}.values():
        if (path / RESULTS).is_file():
            _read_suite(path, over, contents)
            continue
        if not (
            (path / RUN_CONFIG).is_file() and any((path / each).is_file() for each in (EPISODES, PROGRESS))
        ):
            raise ConfigError(f"{path} is not the folder of a run, a training or a suite")
        summary = SUMMARY_FORMAT.read(path / SUMMARY, dict) if (path / SUMMARY).is_file() else {}
        contents.versions |= dict.fromkeys(map(" ".join, summary.get("versions", {}).items()))
        folder = (
            _read_run(path, summary) if (path / EPISODES).is_file() else _read_training(path, summary, over)
        )
        if not summary or summary.get("complete") is False:
            contents.problems.append((f"{path}: unfinished", "It counts with what it has so far."))
        if (pool := next((each for each in pools if _belongs(folder, each)), None)) is None:
            pools.append(pool := [])
        pool.append(folder)
    contents.experiments += map(_pooled, pools)
    return contents


def _read_suite(path: Path, over: str, contents: Contents) -> None:
    results = read_results(path)
    contents.suites.append(results)
    measured = [
        (cell, cell.measurement) for cell in results.cells if cell.checked_status == "ok" and cell.measurement
    ]
    contents.problems += [
        (f"{cell.name}: {cell.checked_status}", cell.cause or "")
        for cell in results.cells
        if cell.checked_status != "ok"
    ]
    # Earlier releases did not keep the env's options, so there each config is a task of its own.
    knows_envs = all(found.env_options for _, found in measured)
    for cell, found in measured:
        written = {key: value for key, value in cell.matrix.items() if key.startswith("env.")}
        env = _flat(found.env_options, "env") if knows_envs else {CONFIG: cell.config, **written}
        contents.experiments.append(_of_cell(path, cell, found, env, over))
        contents.versions |= dict.fromkeys(map(" ".join, found.versions.items()))


def _of_cell(path: Path, cell: CellResult, found: Measurement, env: Settings, over: str) -> Experiment:
    samples = {RETURN: found.samples().returns, **found.samples().measures}
    estimates = {RETURN: found.mean_return, **found.measure_estimates()}
    seeds = []
    for each in found.trainings:
        points = (
            [point.model_dump() for point in each.curve] if over == "steps" else _points(path / each.folder)
        )
        seeds.append(Seed(each.seed, {RETURN: each.mean_return, **each.measures}, _curve(points, over)))
    if not seeds:
        count = len(found.seeds)
        complete = {name: each for name, each in samples.items() if len(each) == len(samples[RETURN])}
        means = {name: np.reshape(each, (count, -1)).mean(axis=1).tolist() for name, each in complete.items()}
        for index, number in enumerate(found.seeds):
            seeds.append(Seed(number, {name: each[index] for name, each in means.items()}, []))
    costs = {"steps/s": found.steps_per_second, "reset ms": found.reset_ms}
    costs |= {f"{rank} ms": each for rank, each in found.step_ms.items()} | {"peak MB": found.peak_memory_mb}
    if found.trainings:
        costs["training s"] = fmean(each.seconds for each in found.trainings)
    return Experiment(
        settings={POLICY: cell.policy, CONFIG: cell.config, **cell.matrix, FOLDER: str(path)},
        env=env | {"env.type": found.env, "env.engine": found.engine},
        seeds=seeds,
        estimates=estimates,
        samples=samples,
        over_seeds=bool(found.trainings),
        shares=_shares(found.env, estimates),
        agents=found.agents,
        costs=costs,
        frame=path / "frames" / f"{cell.fingerprint}.png",
    )


def _read_run(path: Path, summary: dict[str, Any]) -> _Folder:
    config = _stored_config(path)
    policy, seed = config["run"].pop("policy", "random"), config.get("seed") or 0
    settings = {POLICY: _text(policy)} | _settings(path, config, without="train")
    if agent := _training_of(policy):  # Runs of the seeds of one training are seeds of one method.
        trained = _stored_config(agent)
        own = {f"agent.{key}": value for key, value in _settings(agent, trained, without="run").items()}
        settings |= {POLICY: trained["train"]["algorithm"], **own}
        seed = trained["seed"]
        if agent != Path(policy):
            settings["checkpoint"] = Path(policy).name.lstrip("0") or "0"
    costs = {"steps/s": summary["steps_per_second"]} if summary.get("steps_per_second") else {}
    policies = RunOptions.model_construct(policy=settings[POLICY] if isinstance(policy, str) else policy)
    env, episodes = _env(config["env"], summary.get("engine")), read_episodes(path)
    return _Folder(path, settings, env, seed, episodes, costs, policies, plays_an_agent=agent is not None)


def _read_training(path: Path, summary: dict[str, Any], over: str) -> _Folder:
    config, points = _stored_config(path), _points(path)
    algorithm, evaluations = config["train"]["algorithm"], [each for each in points if each["kind"] == "eval"]
    env, episodes = config["env"], []
    if evaluations:
        last = evaluations[-1]
        kept = [read_evaluation(each) for each in list_checkpoints(path) if each.steps == last["steps"]]
        if kept and kept[0]:
            env, episodes = kept[0].env, kept[0].episodes
        else:  # Only its means are known.
            env = env | {"evaluated_with": config["train"]["eval"].get("overrides") or None}
            episodes = [EpisodeResult(0, 0, 0, last["mean_return"], None, False, {}, last["measures"], "")]
    opponents = config["train"].get("opponents", {}) | config["train"]["eval"].get("opponents", {})
    return _Folder(
        path,
        settings={POLICY: algorithm} | _settings(path, config, without="run"),
        env=_env(env, evaluations[-1].get("engine") if evaluations else summary.get("engine")),
        seed=config["seed"],
        episodes=episodes,
        costs={"training s": summary["seconds"]} if summary else {},
        policies=RunOptions.model_construct(policy=opponents | {OTHERS: algorithm}),
        curve=_curve(points, over),
    )


def _belongs(folder: _Folder, pool: Sequence[_Folder]) -> bool:
    """Whether it is one more seed of that experiment."""
    alike = (folder.settings, folder.env) == (pool[0].settings, pool[0].env)
    return alike and folder.seed not in [each.seed for each in pool]


def _pooled(pool: Sequence[_Folder]) -> Experiment:
    first, played = pool[0], [each.episodes for each in pool if each.episodes]
    over_seeds = first.curve is not None or (first.plays_an_agent and len(pool) > 1)
    samples = played if over_seeds else [[episode] for episodes in played for episode in episodes]
    measures, estimates = _declared(first.env["env.type"]), {}
    if samples:
        score = overall_score(samples, measures)
        estimates = {RETURN: score.mean_return, **score.measures}
    return Experiment(
        settings=first.settings | {FOLDER: str(first.path)},
        env=first.env,
        seeds=[Seed(each.seed, _means(each.episodes), each.curve or []) for each in pool],
        estimates=estimates,
        samples=columns(map(_means, samples)),
        over_seeds=over_seeds,
        shares=_shares(first.env["env.type"], estimates),
        agents=agent_scores(samples, first.policies, measures),
        costs={name: fmean(each) for name, each in columns(each.costs for each in pool).items()},
    )


def _means(episodes: Iterable[EpisodeResult]) -> dict[str, float]:
    by_name = columns({RETURN: each.raw_return, **each.measures} for each in episodes)
    return {name: fmean(values) for name, values in by_name.items()}


def _points(training: Path) -> list[dict[str, Any]]:
    if not (training / PROGRESS).is_file():
        raise ConfigError(f"curves over time need {training / PROGRESS}, which is gone")
    history = History(training)
    return [each for each in (*history.of("train"), *history.of("eval")) if each["mean_return"] is not None]


def _curve(points: Iterable[dict[str, Any]], over: str) -> list[Point]:
    key = "steps" if over == "steps" else "seconds"
    return [
        Point(each["kind"], each[key], {RETURN: each["mean_return"], **each.get("measures", {})})
        for each in points
    ]


def _stored_config(folder: Path) -> dict[str, Any]:
    config = read_file(folder / RUN_CONFIG).data(located=False)
    needed = ("env", "train" if (folder / PROGRESS).is_file() else "run")
    if not (isinstance(config, dict) and all(isinstance(config.get(each), dict) for each in needed)):
        raise ConfigError(
            f"{folder / RUN_CONFIG} is not the config that simdeck wrote: it needs {' and '.join(needed)}"
        )
    return config


def _training_of(policy: Any) -> Path | None:
    """The training whose folder or checkpoint a policy names, if it is still there."""
    if not (isinstance(policy, str) and Path(policy).is_absolute()):
        return None
    folder = Path(policy).parents[1] if Path(policy).parent.name == CHECKPOINTS else Path(policy)
    return folder if all((folder / each).is_file() for each in (PROGRESS, RUN_CONFIG)) else None


def _settings(folder: Path, config: dict[str, Any], *, without: str) -> Settings:
    """A config's values, less one section, and the digests of the files that it names."""
    sources = read_sources(folder)
    files = {f"{key} (file)": each[:8] for key, each in (sources.files if sources else {}).items()}
    return {
        key: value
        for key, value in (_flat(config) | files).items()
        if key not in _NO_SETTINGS and not key.startswith((without, "run.policy/"))
    }


def _env(section: dict[str, Any], engine: str | None) -> Settings:
    return _flat(section, "env") | ({"env.engine": engine} if engine else {})


def _flat(data: Any, key: str = "") -> Settings:
    return dict(_leaves(data, key))


def _leaves(data: Any, key: str) -> Iterator[tuple[str, str]]:
    if key == "wrappers" and isinstance(data, list):
        yield key, " ".join(name for wrapper in data for name in wrapper) or "no wrappers"
        for wrapper in data:
            yield from _leaves(wrapper, key)
    elif isinstance(data, Mapping):
        for name, value in data.items():
            yield from _leaves(value, f"{key}.{name}".lstrip("."))
    elif data is not None:
        yield key, _text(data)


def _text(value: Any) -> str:
    return value if isinstance(value, str) else inline_yaml(value)


def _declared(env_type: str) -> dict[str, Measure]:
    return record_of(ENV_REGISTRY, EnvRecord, env_type).declared_measures


def _shares(env_type: str, estimates: dict[str, Estimate]) -> set[str]:
    """An env of the user's is not imported, so its shares are known only by their usual names."""
    usual = [
        name for name in (*MAIN_MEASURES, "crash") if name in estimates and 0 <= estimates[name].value <= 1
    ]
    return {*usual, *(name for name, each in _declared(env_type).items() if each.share)}
