"""Plays whole episodes on Ray's nodes, with their policies, so that only results cross the network."""

import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

from simdeck.config import Config
from simdeck.config.vector import VectorOptions
from simdeck.experiments.episode import EpisodeResult
from simdeck.experiments.playing.player import Played, Player, Variant
from simdeck.experiments.policies import PolicyFactory, policy_factory
from simdeck.processes import scratch_folder
from simdeck.stored import replacing
from simdeck.workers.executors.serial import SerialExecutor
from simdeck.workers.pool import Pool
from simdeck.workers.protocol import Failure
from simdeck.workers.recipes import Recipe

_HEARTBEAT_S = 0.25


def play_on_nodes(
    pool: Pool, variants: Sequence[Config], queues: Sequence[Iterator[int]], folder: Path
) -> Iterator[list[Played]]:
    """Keep an episode going on each env, and play again any that is lost. Env i plays variant i mod n."""
    recipes = [Recipe.of(each, "runtime", "run") for each in variants]
    playing: dict[int, int] = {}

    def begin(env: int, episode: int | None) -> None:
        if episode is not None:
            playing[env] = episode
            pool.restarted.pop(env, None)
            pool.submit([(env, "begin_task", (_play_here, recipes[env % len(recipes)], episode))], eager=True)

    for env in range(len(pool)):
        begin(env, next(queues[env % len(queues)], None))
    while pool.awaited:
        for env, answer in pool.collect():
            if env in pool.restarted:
                begin(env, playing[env])
            elif type(answer) is Failure:
                raise answer.error
            elif answer is None:
                pool.submit([(env, "resume_task", ())], eager=True)
            else:
                pool.finish_episode(env)
                result, files = answer
                for name, content in files.items():
                    (folder / name).parent.mkdir(parents=True, exist_ok=True)
                    with replacing(folder / name) as partial:
                        partial.write_bytes(content)
                yield [Played(result, None)]
                begin(env, next(queues[env % len(queues)], None))


_on_this_node: WeakKeyDictionary[Any, tuple[Config, PolicyFactory]] = WeakKeyDictionary()


def _play_here(
    env: Any, recipe: Recipe, episode: int
) -> Iterator[tuple[EpisodeResult, dict[str, bytes]] | None]:
    """Yields None now and then, to show that it has not hung, and at the end the result and its files."""
    if env not in _on_this_node:
        config = recipe()
        _on_this_node[env] = config, policy_factory(config)
    config, build_policy = _on_this_node[env]
    # The env belongs to the run's own pool, which closes it, and replaces it if it is lost.
    alone = Pool([config], SerialExecutor(lambda _: env), VectorOptions(max_restarts=0))
    variant, played = Variant(config, build_policy, iter([episode])), []
    with scratch_folder() as folder, closing(Player(alone, [variant], folder)) as player:
        due = time.monotonic() + _HEARTBEAT_S
        for finished in player.play():
            played += finished
            if time.monotonic() > due:
                yield None
                due = time.monotonic() + _HEARTBEAT_S
        files = {
            str(file.relative_to(folder)): file.read_bytes() for file in folder.rglob("*") if file.is_file()
        }
    yield played[0].result, files
