"""Spreads a run's episodes over its envs, and plays again any that a crash cuts short."""

import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar, cast
from weakref import WeakKeyDictionary

from simdeck.config import Config
from simdeck.experiments.episode import EpisodeResult, Player, PolicyFactory, Render, Reset, Step, serve
from simdeck.experiments.policies import policy_factory
from simdeck.processes import scratch_folder
from simdeck.workers.opening import env_configs, open_pool
from simdeck.workers.pool import Pool
from simdeck.workers.protocol import Description, Failure, Request
from simdeck.workers.recipes import Recipe

T = TypeVar("T")
_HEARTBEAT_S = 0.25

Play = Generator[Request, Any, EpisodeResult]
"""One episode, as the requests that it makes of a pool."""


def play_episodes(
    config: Config, episodes: Iterable[int], video_folder: Path, on_ready: Callable[[], None]
) -> Generator[EpisodeResult, None, None]:
    """Yield each episode as it finishes, in any order. `on_ready` is called once the envs are built."""
    # Episode k goes to an env that has list k mod n of `vector.overrides`, whichever of them is free.
    queues: list[deque[int]] = [deque() for _ in config.vector.overrides or [()]]
    for episode in episodes:
        queues[episode % len(queues)].append(episode)
    configs = env_configs(config)[: len(queues) * max(1, *map(len, queues))]
    played = [replace(each, seed=config.seed) for each in configs]
    on_ray = config.vector.executor == "ray"
    factories = [] if on_ray else [policy_factory(each) for each in played[: len(queues)]]
    with open_pool(config, len(configs)) as pool:
        players = [
            _ship(env, each, video_folder)
            if on_ray
            else _drive(env, pool.descriptions[env], each, factories[env % len(queues)], video_folder)
            for env, each in enumerate(played)
        ]
        on_ready()
        with closing(_Schedule(pool, players, queues)) as schedule:
            yield from schedule.run()


class _Schedule:
    def __init__(self, pool: Pool, players: list[Callable[[int], Play]], queues: list[deque[int]]) -> None:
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
        queue = self._queues[env % len(self._queues)]
        return self._begin(env, queue.popleft()) if queue else []

    def _begin(self, env: int, episode: int) -> list[Request]:
        self._pool.restarted.pop(env, None)
        play = self._players[env](episode)
        self._playing[env] = episode, play
        return [next(play)]


def _drive(
    env: int, description: Description, config: Config, build_policy: PolicyFactory, video_folder: Path
) -> Callable[[int], Play]:
    """The policy stays in this process, so that the env's Python needs none of its packages."""
    multi_agent = description.multi_agent
    player = Player(
        config,
        build_policy,
        video_folder,
        multi_agent=multi_agent,
        observation_spaces=description.observation_spaces,
        action_spaces=description.action_spaces,
        fps=description.metadata.get("render_fps"),
    )

    def ask_pool(request: Reset | Step | Render) -> Generator[Request, Any, Any]:
        if isinstance(request, Render):
            return (yield env, "render", ())
        answer = yield env, "step" if isinstance(request, Step) else "reset", tuple(request)
        return answer[0] if multi_agent else answer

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


def _ship(env: int, config: Config, video_folder: Path) -> Callable[[int], Play]:
    """On a cluster the policy goes to the env, and only the result and the video cross the network."""
    recipe = Recipe.of(config, "runtime", "run")

    def play(episode: int) -> Play:
        finished = yield env, "begin_task", (_play_on_node, recipe, episode)
        while finished is None:
            finished = yield env, "resume_task", ()
        result: EpisodeResult = finished[0]
        for name, content in finished[1].items():
            video_folder.mkdir(parents=True, exist_ok=True)
            (video_folder / name).write_bytes(content)
        return result

    return play


_on_this_node: WeakKeyDictionary[Any, tuple[Config, PolicyFactory]] = WeakKeyDictionary()


def _play_on_node(
    env: Any, recipe: Recipe, episode: int
) -> Iterator[tuple[EpisodeResult, dict[str, bytes]] | None]:
    if env not in _on_this_node:
        config = recipe()
        _on_this_node[env] = config, policy_factory(config)
    due = time.monotonic() + _HEARTBEAT_S

    def ask_env(request: Reset | Step | Render) -> Generator[None, Any, Any]:
        nonlocal due
        answer = serve(env, request)
        if time.monotonic() > due:
            yield None
            due = time.monotonic() + _HEARTBEAT_S
        return answer

    with scratch_folder() as folder:
        player = Player.for_env(env, *_on_this_node[env], folder)
        result = yield from _relay(player, episode, ask_env)
        videos = {file.name: file.read_bytes() for file in folder.iterdir()}
    yield result, videos
