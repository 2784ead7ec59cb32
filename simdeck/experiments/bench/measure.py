"""Measures one cell: plays its episodes for each seed, and works out its figures."""

import logging
import shutil
from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from statistics import fmean

import numpy as np

from simdeck.config import Config, load_config
from simdeck.config.validate import validate
from simdeck.config.vector import VectorOptions
from simdeck.core.checks import finite_number
from simdeck.experiments.bench.jobs import JobResult, MeasureJob, seed_folder
from simdeck.experiments.bench.results import Episodes, Measurement, Training
from simdeck.experiments.bench.suite import TRAINED
from simdeck.experiments.bench.sweeps import contest_config, read_curve
from simdeck.experiments.datasets import discard_recordings
from simdeck.experiments.episode import EpisodeResult, columns
from simdeck.experiments.folders import package_versions
from simdeck.experiments.playing.player import Player, Variant
from simdeck.experiments.playing.scheduling import film_failures, play_episodes
from simdeck.experiments.policies import policy_factory, with_env_observation
from simdeck.experiments.provenance import stored_data, stored_run
from simdeck.experiments.run import SUMMARY, Clock, with_outputs
from simdeck.experiments.scores import Estimate, agent_scores, combined_digest, overall_score
from simdeck.experiments.statistics import interquartile_interval, interquartile_mean
from simdeck.experiments.trajectories import DATASETS
from simdeck.stored import Format
from simdeck.vector.wrapping import as_env_wrappers
from simdeck.workers.opening import open_pool

_WARM_UP_STEPS = 25
_FRAME_SIDE = 360
_log = logging.getLogger("simdeck.bench")


def measure(job: MeasureJob) -> JobResult:
    """Measure a cell in this process. Raises whatever its config, env or policy raises."""
    written = validate(job.tree)
    clock, frame = Clock(), None
    by_seed: dict[int, list[EpisodeResult]] = {}
    trainings = []
    for seed in job.seeds or [written.seed or 0]:
        config = replace(written, seed=seed)
        training = job.trainings and seed_folder(job.trainings, seed)
        if job.contestant:
            config = contest_config(config, job.contestant, training)
        if not by_seed:
            frame = _warm_up(config, job.folder)
        by_seed[seed] = _play(config, seed_folder(job.folder, seed), clock)
        if training:
            trainings.append(_training(seed, training, by_seed[seed]))
    return JobResult("ok", measurement=_summarize(config, by_seed, trainings, clock), frame=frame)


def _warm_up(config: Config, folder: Path) -> bytes | None:
    """Play a few steps, so that compiling and caching are not measured. Returns a frame as PNG."""
    config = replace(as_env_wrappers(config), vector=VectorOptions(executor="serial"))
    try:
        config = load_config(config, {"run.videos": 0, "run.dataset": False, "env.render_mode": "rgb_array"})
        with open_pool([with_env_observation(config)], batched=True) as pool:
            player = Player(pool, [Variant(config, policy_factory(config), iter([0]))], folder)
            deque(islice(player.play(), _WARM_UP_STEPS), maxlen=0)
            (frame,) = pool.ask_all("render")
    except Exception as error:  # A fault that is not the picture's comes again in the measured episodes.
        _log.info("the report has no picture of %s: %r", config.env.type, error)
        return None
    return _png(frame) if isinstance(frame, np.ndarray) and frame.shape[2:] == (3,) else None


def _png(frame: np.ndarray) -> bytes:
    import cv2

    scale = min(1.0, _FRAME_SIDE / max(frame.shape[:2]))
    small = cv2.resize(frame, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    return cv2.imencode(".png", small[..., ::-1])[1].tobytes()


def _play(config: Config, folder: Path, clock: Clock) -> list[EpisodeResult]:
    shutil.rmtree(folder / DATASETS, ignore_errors=True)  # From an attempt at the cell that did not finish.
    config = with_outputs(config, folder)
    played = play_episodes(config, range(config.run.episodes), folder, clock.start)
    results = sorted(map(clock.lap, played), key=lambda result: result.episode)
    film_failures(config, results, folder)
    discard_recordings(folder)
    return results


def _training(seed: int, folder: Path, results: Sequence[EpisodeResult]) -> Training:
    summary = Format("the summary of a training").read(folder / SUMMARY, dict)
    agent_returns = columns(result.agent_returns or {} for result in results)
    return Training(
        seed=seed,
        folder="/".join(folder.parts[-3:]),
        steps=summary["steps"],
        seconds=summary["seconds"],
        mean_return=fmean(result.raw_return for result in results),
        mean_length=fmean(result.steps for result in results),
        measures={name: fmean(each) for name, each in columns(result.measures for result in results).items()},
        agent_returns={agent: fmean(each) for agent, each in agent_returns.items()},
        curve=read_curve(folder),
    )


def _summarize(
    config: Config, by_seed: dict[int, list[EpisodeResult]], trainings: list[Training], clock: Clock
) -> Measurement:
    results = [result for played in by_seed.values() for result in played]
    # The episodes of one trained agent are not independent draws of what the training gives.
    samples = list(by_seed.values()) if trainings else [[result] for result in results]
    measures = config.measures
    score, agents = overall_score(samples, measures), agent_scores(samples, stored_run(config), measures)
    for agent in agents.values():
        if trainings and agent.policy.endswith(str(Path(trainings[-1].folder))):
            agent.policy = TRAINED
    returns = np.array([fmean([result.raw_return for result in sample]) for sample in samples])
    timings = [result.timing for result in results if result.timing]
    steps_ms = 1000 * np.concatenate([np.array(timing.steps_s or [0.0]) for timing in timings])
    return Measurement(
        env=config.env.type,
        engine=config.engine.name,
        env_options=stored_data(config)["env"],
        seeds=list(by_seed),
        mean_return=score.mean_return,
        iqm_return=Estimate(
            value=finite_number(interquartile_mean(returns), "the interquartile mean of the returns"),
            interval=interquartile_interval(returns),
        ),
        mean_length=fmean(result.steps for result in results),
        measures={name: each.value for name, each in score.measures.items()},
        measure_intervals={name: each.interval for name, each in score.measures.items()},
        agents=agents,
        steps_per_second=clock.steps_per_second or 0.0,
        reset_ms=1000 * float(np.median([timing.reset_s for timing in timings])),
        step_ms={f"p{rank}": float(np.percentile(steps_ms, rank)) for rank in (50, 95, 99)},
        digest=combined_digest(results),
        versions=package_versions(config),
        episodes=Episodes(
            returns=[result.raw_return for result in results],
            lengths=[result.steps for result in results],
            steps_per_second=[len(each.steps_s) / (each.reset_s + sum(each.steps_s)) for each in timings],
            measures=columns(result.measures for result in results),
            agent_returns=columns(result.agent_returns or {} for result in results),
        ),
        trainings=trainings,
    )
