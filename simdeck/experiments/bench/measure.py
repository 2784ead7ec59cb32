"""Measures one cell. It is the program of the cell's own process."""

import hashlib
import pickle
import sys
import traceback
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from simdeck.api import make
from simdeck.config import Config, load_config
from simdeck.config.validate import validate
from simdeck.errors import ConfigError, SimulatorError, UnavailableError
from simdeck.experiments.bench.isolation import Finding, Job
from simdeck.experiments.bench.results import Episodes, Estimate, Measurement
from simdeck.experiments.episode import EpisodeResult, Player, Step, answering
from simdeck.experiments.folders import package_versions
from simdeck.experiments.policies import policy_factory
from simdeck.experiments.run import Clock, with_outputs
from simdeck.experiments.scheduling import play_episodes
from simdeck.experiments.statistics import bootstrap_interval, interquartile_mean

_WARM_UP_STEPS = 25
_FRAME_SIDE = 360


def measure(job: Job) -> Finding:
    try:
        config = validate(job.tree)
        frame = _warm_up(config, job.folder)
        seeds = list(job.seeds) or [config.seed or 0]
        results: list[EpisodeResult] = []
        seconds = 0.0
        for seed in seeds:
            played, clock = _play(replace(config, seed=seed), job.folder / f"seed-{seed}")
            results += played
            seconds += clock.seconds
        return Finding("ok", measurement=_summarize(config, seeds, results, seconds), frame=frame)
    except UnavailableError as error:
        return Finding("unavailable", str(error))
    except (ConfigError, SimulatorError) as error:
        return Finding("failed", str(error))
    except Exception as error:
        where = "".join(traceback.format_tb(error.__traceback__, limit=-3))
        return Finding("failed", "".join(traceback.format_exception_only(error)) + where)


def _warm_up(config: Config, folder: Path) -> bytes | None:
    """Play a few steps, so that compiling and caching are not measured. Returns a frame as PNG."""
    frame = None
    config = load_config(config, {"run.videos": 0})
    # Whatever goes wrong here and matters will go wrong again, in the measured episodes.
    with suppress(Exception), closing(make(config, {"env.render_mode": "rgb_array"})) as env:
        player = Player.for_env(env, config, policy_factory(config), folder)
        with closing(player.play(0)) as requests, suppress(StopIteration):
            answer, serve = None, answering(env, config.env.type)
            for _ in range(_WARM_UP_STEPS):
                request = requests.send(answer)
                answer = serve(request)
                if isinstance(request, Step):
                    frame = env.render()
    return _png(frame) if isinstance(frame, np.ndarray) and frame.shape[2:] == (3,) else None


def _png(frame: np.ndarray) -> bytes:
    import cv2

    scale = min(1.0, _FRAME_SIDE / max(frame.shape[:2]))
    small = cv2.resize(frame, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    return cv2.imencode(".png", small[..., ::-1])[1].tobytes()


def _play(config: Config, folder: Path) -> tuple[list[EpisodeResult], Clock]:
    clock, results = Clock(), []
    episodes = range(config.run.episodes)
    for result in play_episodes(with_outputs(config, folder), episodes, folder, clock.start):
        clock.lap(result)
        results.append(result)
    return sorted(results, key=lambda result: result.episode), clock


def _summarize(
    config: Config, seeds: list[int], results: Sequence[EpisodeResult], seconds: float
) -> Measurement:
    returns = np.array([result.raw_return for result in results])
    lengths = [result.steps for result in results]
    timings = [result.timing for result in results if result.timing]
    steps_ms = [1000 * np.array(timing.steps_s or [0.0]) for timing in timings]
    names = dict.fromkeys(name for result in results for name in result.measures)
    measures = {name: [each.measures[name] for each in results if name in each.measures] for name in names}
    return Measurement(
        env=config.env.type,
        engine=config.engine.name,
        seeds=seeds,
        mean_return=Estimate(value=returns.mean(), interval=bootstrap_interval(returns, np.mean)),
        iqm_return=Estimate(
            value=interquartile_mean(returns), interval=bootstrap_interval(returns, interquartile_mean)
        ),
        mean_length=float(np.mean(lengths)),
        measures={name: float(np.mean(values)) for name, values in measures.items()},
        steps_per_second=sum(lengths) / seconds,
        reset_ms=1000 * float(np.median([timing.reset_s for timing in timings])),
        step_ms={f"p{rank}": float(np.percentile(np.concatenate(steps_ms), rank)) for rank in (50, 95, 99)},
        digest=hashlib.sha256("".join(result.digest for result in results).encode()).hexdigest(),
        versions=package_versions(config),
        episodes=Episodes(
            returns=returns.tolist(),
            lengths=lengths,
            steps_per_second=[len(each.steps_s) / (each.reset_s + sum(each.steps_s)) for each in timings],
            measures=measures,
        ),
    )


if __name__ == "__main__":
    job_file, finding_file = map(Path, sys.argv[1:])
    given: Job = pickle.loads(job_file.read_bytes())
    sys.path += [entry for entry in given.import_path if entry not in sys.path]
    finding_file.write_bytes(pickle.dumps(measure(given)))
