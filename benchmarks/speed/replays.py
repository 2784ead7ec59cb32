"""What a replay costs early and late in a run, and what each part of a video's frame costs."""

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest import mock

from benchmarks.timing import Figure, interleave
from simdeck.core.agent_view import AgentView
from simdeck.core.video import Video
from simdeck.experiments.playing import film
from simdeck.experiments.replay import replay
from simdeck.experiments.run import run
from simdeck.workers.env_slot import EnvSlot

FILMED = {
    "metadrive_fast": ["env.max_steps=200", "run.episodes=2"],
    "smac_3m": ["env.map=2s3z", "run.episodes=4"],
    "nes_demo": ["env.max_steps=1200", "run.episodes=1"],
}
PARTS = {
    "render": [(EnvSlot, "render")],
    "overlay": [
        (AgentView, "beside"),
        (film, "with_caption"),
        (film.Film, "note_step"),
        (film.Film, "note_actions"),
    ],
    "encoding": [(Video, "add"), (Video, "close")],
}


def late_over_early(folder: Path) -> float:
    """Both episodes have 20 steps, and play the same map."""
    played = run(
        "metadrive_fast", ["env.max_steps=20", "env.num_scenarios=1", "run.episodes=10001"], out=folder
    )
    videos = (folder / f"{number}.mp4" for number in count())

    def again(episode: int) -> None:
        done = replay(played.folder, episode, out=next(videos))
        assert (done.exact, done.again.steps) == (True, 20)

    seconds = interleave({"early": lambda: again(0), "late": lambda: again(10_000)}, 9, time.process_time)
    return seconds["late"] / seconds["early"]


def frame_ms(preset: str, overrides: list[str]) -> dict[str, float]:
    """The CPU time of each part of a frame, within a real run."""
    seconds, calls = Counter(), Counter()

    def timed(function, part):
        def call(*arguments, **keywords):
            start = time.process_time()
            result = function(*arguments, **keywords)
            seconds[part] += time.process_time() - start
            calls[part] += 1
            return result

        return call

    with TemporaryDirectory() as folder, ExitStack() as patches:
        for part, functions in PARTS.items():
            for owner, name in functions:
                patches.enter_context(mock.patch.object(owner, name, timed(getattr(owner, name), part)))
        run(preset, [*overrides, "run.policy=scripted", "run.videos=9", "vector.num_envs=1"], out=folder)
    return {part: 1000 * seconds[part] / calls["render"] for part in PARTS}


def measure() -> Iterator[Figure]:
    with TemporaryDirectory() as folder:
        yield Figure(
            "replay of episode 10,000 over episode 0: CPU", late_over_early(Path(folder)), at_most=1.05
        )
    for preset, overrides in FILMED.items():
        frame_ms(preset, overrides)  # To compile and import.
        for shown in (False, True):
            for part, spent in frame_ms(preset, [*overrides, f"run.show_observations={shown}"]).items():
                yield Figure(f"a frame of {preset}{', with observations' * shown}: {part}", spent, "ms")
