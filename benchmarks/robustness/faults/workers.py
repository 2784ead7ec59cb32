"""Faults that simdeck must survive: its workers and their servers are killed, stopped or frozen."""

import hashlib
import json
import logging
import random
import signal
import threading
from collections import Counter
from contextlib import suppress
from itertools import cycle, islice
from pathlib import Path

import psutil

import simdeck
from simdeck.experiments.run import run

VECTOR = {"num_envs": 4, "workers": 2, "timeout_s": 4, "start_timeout_s": 120, "max_restarts": 20}
SIGNALS = [signal.SIGKILL, signal.SIGTERM] * 7 + [signal.SIGSTOP]
LONGEST_DELAY_S = 0.004
BATCH_STEPS = 10


class Saboteur:
    """Strikes one of this program's own descendants a moment after it is told to."""

    def __init__(self, count: int) -> None:
        self.signals = list(islice(cycle(SIGNALS), count))
        self.faults = Counter()
        self._struck: set[psutil.Process] = set()
        self._chance = random.Random(0)
        self._timer: threading.Timer | None = None
        logging.getLogger("simdeck.vector").setLevel(logging.ERROR)

    def soon(self, *_: object) -> None:
        self.join()
        self._timer = threading.Timer(self._chance.uniform(0, LONGEST_DELAY_S), self._strike)
        self._timer.start()

    def join(self) -> None:
        if self._timer:
            self._timer.join()

    def _strike(self) -> None:
        with suppress(psutil.NoSuchProcess):
            family = psutil.Process().children(recursive=True)
            unharmed = [each for each in family if not self._struck & {each, *each.parents()}]
            victims = [each for each in unharmed if each.name() != "sh"]  # Not the guards.
            if self.signals and victims:
                victim = self._chance.choice(victims)
                victim.send_signal(self.signals[0])
                self._struck.add(victim)
                self.faults[self.signals.pop(0).name] += 1


def require_same_run(folder: Path, calm: dict) -> None:
    lines = (folder / "episodes.jsonl").read_text().splitlines()
    assert [json.loads(line)["episode"] for line in lines] == list(range(calm["episodes"]))
    summary = json.loads((folder / "summary.json").read_text())
    assert (summary["returns"], summary["digest"]) == (calm["returns"], calm["digest"])


def soak_run(config: dict, count: int, folder: Path) -> Counter:
    """The same run, calmly in this process and under fire in two workers."""
    config = config | {"run": {"episodes": 2 * count + 2 * VECTOR["num_envs"]}}
    calm, saboteur, turn = run(config, out=folder / "calm").summary, Saboteur(count), 0

    def on_episode(result) -> None:
        if result.episode % 2:  # Or an episode could be lost more often than `max_restarts` allows.
            saboteur.soon()

    while saboteur.signals:
        turn += 1
        run(config | {"vector": VECTOR}, out=folder / str(turn), on_episode=on_episode)
        saboteur.join()
        require_same_run(folder / str(turn), calm)
    return saboteur.faults


def soak_batch(config: dict, count: int, folder: Path) -> Counter:
    """Each env's seeded steps are those of a calm batch, unless it says that it was restarted."""
    saboteur, turn, restarts = Saboteur(count), 0, 0
    vectors = VECTOR, {"num_envs": VECTOR["num_envs"], "executor": "serial"}
    with (
        simdeck.make_vec(config | {"vector": vectors[0]}) as envs,
        simdeck.make_vec(config | {"vector": vectors[1]}) as calm,
    ):
        assert envs.batched
        while saboteur.signals:
            turn += 1
            expected, _ = _digests(calm, turn)
            digests, restarted = _digests(envs, turn, saboteur.soon)
            saboteur.join()
            assert all(restarted[env] or digests[env] == expected[env] for env in range(envs.env_count))
            restarts += any(restarted)
            while any(restarted):  # A restarted env gets a seed of its own, and must then be as good as new.
                digests, restarted = _digests(envs, turn)
            assert digests == expected
    assert restarts
    return saboteur.faults


def _digests(envs, seed: int, after_reset=lambda: None) -> tuple[list[str], list[bool]]:
    envs.action_space.seed(seed)
    results = [envs.reset(seed=seed)]
    after_reset()
    results += [envs.step(envs.action_space.sample()) for _ in range(BATCH_STEPS)]
    digests, restarted = [], []
    for env in range(envs.env_count):
        width = envs.num_envs // envs.env_count
        rows = slice(env * width, (env + 1) * width)
        data = b"".join(column[rows].tobytes() for *columns, _ in results for column in _arrays(columns))
        digests.append(hashlib.sha256(data).hexdigest())
        restarted.append(
            any("restarted" in infos and infos["restarted"][rows].any() for *_, infos in results)
        )
    return digests, restarted


def _arrays(columns: list) -> list:
    return [array for each in columns for array in (each.values() if isinstance(each, dict) else [each])]
