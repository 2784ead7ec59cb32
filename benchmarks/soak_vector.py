"""`python -m benchmarks.soak_vector [KILLS [FREEZES]]`: runs of all four backends, under fire.

Each preset is run twice: calmly in this process, and over 4 envs in 2 workers while workers and their
servers are killed or frozen at random. The runs must agree, and leave nothing behind.
"""

import json
import logging
import os
import random
import signal
import sys
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path

import psutil

from simdeck.experiments.run import run

PRESETS = ("nes_demo", "md_macro_fast", "carla_demo", "sc2_demo")
VECTOR = {"num_envs": 4, "workers": 2, "timeout_s": 10, "start_timeout_s": 120, "max_restarts": 20}
EPISODE_STEPS = 40
LONGEST_DELAY_S = 0.03
EXIT_TIMEOUT_S = 30


class Saboteur(logging.Handler):
    """Strikes one of this program's own descendants a moment after an episode ends."""

    def __init__(self, signals: list[signal.Signals]) -> None:
        super().__init__()
        self.signals = signals
        self.restarts = 0
        self.seen: set[psutil.Process] = set()
        self._struck: set[psutil.Process] = set()
        self._chance = random.Random(0)
        self._timer: threading.Timer | None = None

    def emit(self, record: logging.LogRecord) -> None:
        self.restarts += 1

    def on_episode(self, result: object) -> None:
        self.join()
        self._timer = threading.Timer(self._chance.uniform(0, LONGEST_DELAY_S), self._strike)
        self._timer.start()

    def join(self) -> None:
        if self._timer:
            self._timer.join()

    def _strike(self) -> None:
        with suppress(psutil.NoSuchProcess):
            family = psutil.Process().children(recursive=True)
            self.seen.update(family)
            unharmed = [each for each in family if not self._struck & {each, *each.parents()}]
            victims = [each for each in unharmed if each.name() != "sh"]  # Not the guards.
            if self.signals and victims:
                victim = self._chance.choice(victims)
                victim.send_signal(self.signals[0])
                self._struck.add(victim)
                del self.signals[0]


def soak(preset: str, kills: int, freezes: int, folder: Path) -> None:
    episodes = 3 * (kills + freezes) + 2 * VECTOR["num_envs"]
    limit = {"time_limit": {"max_steps": EPISODE_STEPS}}
    config = {"extends": preset, "wrappers": ["inherit", limit], "run": {"episodes": episodes}}
    calm = run(config, out=folder / "calm").summary
    saboteur = Saboteur([signal.SIGSTOP] * freezes + [signal.SIGKILL] * kills)
    logging.getLogger("simdeck.vector").handlers = [saboteur]
    disturbed = run({**config, "vector": VECTOR}, out=folder / "disturbed", on_episode=saboteur.on_episode)
    saboteur.join()

    lines = (disturbed.folder / "episodes.jsonl").read_text().splitlines()
    assert not saboteur.signals, f"the run ended with {len(saboteur.signals)} faults to go"
    assert saboteur.restarts or not kills + freezes
    assert [json.loads(line)["episode"] for line in lines] == list(range(episodes))
    assert (disturbed.summary["returns"], disturbed.summary["digest"]) == (calm["returns"], calm["digest"])
    deadline = time.monotonic() + EXIT_TIMEOUT_S
    while left := leftovers(saboteur.seen):
        assert time.monotonic() < deadline, f"left behind: {left}"
        time.sleep(0.1)
    print(
        f"{preset}: {kills} kills, {freezes} freezes, {saboteur.restarts} restarts, {episodes} episodes, "
        f"digest {calm['digest'][:12]} in both runs, nothing left",
        flush=True,
    )


def leftovers(seen: set[psutil.Process]) -> list[object]:
    left: list[object] = [*psutil.Process().children(recursive=True), *Path(tempfile.gettempdir()).iterdir()]
    for process in seen:
        with suppress(psutil.NoSuchProcess):
            left += [process] * (process.is_running() and process.status() != psutil.STATUS_ZOMBIE)
    for descriptor in Path("/proc/self/fd").iterdir():
        with suppress(FileNotFoundError):
            left += [descriptor] * ("memfd:simdeck" in str(descriptor.readlink()))
    return left


def main(kills: int = 50, freezes: int = 10) -> None:
    with tempfile.TemporaryDirectory() as root:
        scratch = Path(root, "tmp")
        scratch.mkdir()
        tempfile.tempdir = os.environ["TMPDIR"] = str(scratch)
        for turn, preset in enumerate(PRESETS):
            share = [(total + turn) // len(PRESETS) for total in (kills, freezes)]
            soak(preset, *share, Path(root, preset))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
