"""Spreads a run's episodes over its envs."""

from collections.abc import Callable, Generator, Iterable
from contextlib import closing
from pathlib import Path

from simdeck.api import make
from simdeck.config import Config
from simdeck.experiments.episode import EpisodeResult, Player, play_on
from simdeck.experiments.policies import policy_factory


def play_episodes(
    config: Config, episodes: Iterable[int], video_folder: Path, on_ready: Callable[[], None]
) -> Generator[EpisodeResult, None, None]:
    """Yield each episode as it finishes, in any order. `on_ready` is called once the envs are built."""
    build_policy = policy_factory(config)
    with closing(make(config)) as env:
        player = Player.for_env(env, config, build_policy, video_folder)
        on_ready()
        for episode in episodes:
            yield play_on(env, player, episode)
