"""Spreads a run's episodes over its envs, and plays again any that a crash cuts short.

Each episode is a generator of requests; `episode.py` says why. Here those are put to a pool of envs.
"""

import time
from collections.abc import Callable, Collection, Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar, cast
from weakref import WeakKeyDictionary

from simdeck.config import Config
from simdeck.experiments.datasets import MINARI, DatasetWriter
from simdeck.experiments.episode import EpisodeResult, Player, Render, Reset, Step, answering
from simdeck.experiments.policies import PolicyFactory, policy_factory
from simdeck.processes import scratch_folder
from simdeck.stored import replacing
from simdeck.workers.opening import env_configs, open_pool
from simdeck.workers.pool import Pool
from simdeck.workers.protocol import Description, Failure, Request
from simdeck.workers.recipes import Recipe

T = TypeVar("T")
_HEARTBEAT_S = 0.25

Play = Generator[Request, Any, EpisodeResult]
"""One episode, as the requests that it makes of a pool."""


def play_episodes(
    config: Config,
    episodes: range,
    folder: Path,
    on_ready: Callable[[], None] = lambda: None,
    *,
    finished: Collection[int] = (),
) -> Generator[EpisodeResult, None, None]:
    """Play episodes on the config's envs, and yield each as it ends, in any order.

    Args:
        config: It is played as it is; see `run.with_outputs`.
        episodes: The episodes' numbers, from 0.
        folder: The run's folder, for videos and datasets.
        on_ready: Called once the envs and policies are built.
        finished: Episodes that an earlier run has played into this folder, which are left out.
    """
    # Episode k goes to an env that has list k mod n of `vector.overrides`, whichever of them is free.
    variants = len(config.vector.overrides) or 1
    queues = [(k for k in episodes[first::variants] if k not in finished) for first in range(variants)]
    configs = env_configs(config)[: max(episodes.stop, variants)]
    played = [replace(each, seed=config.seed) for each in configs]
    on_ray = config.vector.executor == "ray"
    factories = [] if on_ray else [policy_factory(each) for each in played[:variants]]
    if config.run.dataset:
        MINARI.require("run.dataset")
    with open_pool(config, len(configs)) as pool:
        players = [
            _played_on_node(env, each, folder)
            if on_ray
            else _played_here(env, pool.descriptions[env], each, factories[env % variants], folder)
            for env, each in enumerate(played)
        ]
        dataset = DatasetWriter(config, pool.descriptions, folder, finished) if config.run.dataset else None
        on_ready()
        with closing(_Schedule(pool, players, queues)) as schedule:
            for result in schedule.run():
                if dataset:
                    dataset.add(result.episode)
                yield result
    if dataset:
        dataset.finish()


class _Schedule:
    """Keeps an episode going on each env of a pool until the queues of episode numbers are empty."""

    def __init__(
        self, pool: Pool, players: list[Callable[[int], Play]], queues: Sequence[Iterator[int]]
    ) -> None:
        self._pool = pool
        self._players = players
        self._queues = queues
        self._playing: dict[int, tuple[int, Play]] = {}

    def run(self) -> Iterator[EpisodeResult]:
        pool = self._pool
        pool.submit([request for env in range(len(pool)) for request in self._begin_next(env)], eager=True)
        while self._playing:
            for env, answer in pool.collect():
                episode, play = self._playing[env]
                if env in pool.restarted:
                    play.close()
                    requests = self._begin(env, episode)
                elif type(answer) is Failure:
                    raise answer.error
                else:
                    try:
                        requests = [play.send(answer)]
                    except StopIteration as end:
                        pool.finish_episode(env)
                        del self._playing[env]
                        yield end.value
                        requests = self._begin_next(env)
                pool.submit(requests, eager=True)

    def close(self) -> None:
        for _, play in self._playing.values():
            play.close()

    def _begin_next(self, env: int) -> list[Request]:
        episode = next(self._queues[env % len(self._queues)], None)
        return [] if episode is None else self._begin(env, episode)

    def _begin(self, env: int, episode: int) -> list[Request]:
        self._pool.restarted.pop(env, None)
        play = self._players[env](episode)
        self._playing[env] = episode, play
        return [next(play)]


def _played_here(
    env: int, description: Description, config: Config, build_policy: PolicyFactory, folder: Path
) -> Callable[[int], Play]:
    """Episodes whose policy stays in this process, so that the env's Python needs none of its packages."""
    player = Player(config, build_policy, folder, description)

    def ask_pool(request: Reset | Step | Render) -> Generator[Request, Any, Any]:
        if isinstance(request, Render):
            return (yield env, "render", ())
        answer = yield env, "step" if isinstance(request, Step) else "reset", tuple(request)
        return answer[0] if description.multi_agent else answer

    return lambda episode: _relay(player, episode, ask_pool)


def _relay(
    player: Player, episode: int, answer: Callable[[Reset | Step | Render], Generator[T, Any, Any]]
) -> Generator[T, Any, EpisodeResult]:
    """Play an episode, passing on what `answer` yields while it works on each request."""
    with closing(player.play(episode)) as requests:
        try:
            request = next(requests)
            while True:
                request = requests.send((yield from answer(request)))
        except StopIteration as end:
            return cast(EpisodeResult, end.value)


def _played_on_node(env: int, config: Config, folder: Path) -> Callable[[int], Play]:
    """Episodes whose policy goes to the env's Ray node, so that only results and files cross the network."""
    recipe = Recipe.of(config, "runtime", "run")

    def play(episode: int) -> Play:
        finished = yield env, "begin_task", (_play_on_node, recipe, episode)
        while finished is None:
            finished = yield env, "resume_task", ()
        result: EpisodeResult = finished[0]
        for name, content in finished[1].items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            with replacing(folder / name) as partial:
                partial.write_bytes(content)
        return result

    return play


_on_this_node: WeakKeyDictionary[Any, tuple[Config, PolicyFactory]] = WeakKeyDictionary()


def _play_on_node(
    env: Any, recipe: Recipe, episode: int
) -> Iterator[tuple[EpisodeResult, dict[str, bytes]] | None]:
    """Yields None now and then, to show that it has not hung, and at the end the result and its files."""
    if env not in _on_this_node:
        config = recipe()
        _on_this_node[env] = config, policy_factory(config)
    config, build_policy = _on_this_node[env]
    serve, due = answering(env, config.env.type), time.monotonic() + _HEARTBEAT_S

    def ask_env(request: Reset | Step | Render) -> Generator[None, Any, Any]:
        nonlocal due
        answer = serve(request)
        if time.monotonic() > due:
            yield None
            due = time.monotonic() + _HEARTBEAT_S
        return answer

    with scratch_folder() as folder:
        player = Player.for_env(env, config, build_policy, folder)
        result = yield from _relay(player, episode, ask_env)
        files = {
            str(file.relative_to(folder)): file.read_bytes() for file in folder.rglob("*") if file.is_file()
        }
    yield result, files
