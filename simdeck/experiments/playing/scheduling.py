"""Opens the envs of a run, and spreads its episodes over them."""

import logging
from collections.abc import Callable, Collection, Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from simdeck.config import Config, Spec, load_config
from simdeck.config.run import FAILURES
from simdeck.core.measures import went_wrong
from simdeck.core.spaces import Tree
from simdeck.experiments.datasets import MINARI, DatasetWriter
from simdeck.experiments.episode import EpisodeResult, video_path
from simdeck.experiments.playing.nodes import play_on_nodes
from simdeck.experiments.playing.player import Played, Player, Variant
from simdeck.experiments.policies import keeps_rows_apart, policy_factory, with_env_observation
from simdeck.processes import scratch_folder
from simdeck.workers.opening import env_configs, open_pool
from simdeck.workers.pool import Pool
from simdeck.workers.protocol import Description

_BATCH = 64
_BATCH_WHILE_FILMING = 4
_MOST_RECORDED_BYTES = 1 << 18
"""Of one step of all the envs, since each env's episode is held in memory."""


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
    if config.run.dataset:
        MINARI.require("run.dataset")
    if films_afterwards(config):
        config = replace(config, run=config.run.model_copy(update={"videos": 0, "show_observations": False}))
    dataset = None

    def start(envs: Sequence[Description]) -> None:
        nonlocal dataset
        dataset = DatasetWriter(config, envs, folder, finished) if config.run.dataset else None
        on_ready()

    with closing(_answers(config, episodes, folder, start, finished)) as answers:
        for played in filter(None, answers):
            if dataset:
                dataset.add({each.result.episode: each.trajectories for each in played})
            yield from (each.result for each in played)
    if dataset:
        dataset.finish()


def film_failures(config: Config, results: Sequence[EpisodeResult], folder: Path) -> None:
    """Under `run.videos: failures`, play those episodes again for their videos. The others cost no frame."""
    failures = {result.episode: result.digest for result in results if went_wrong(result.measures)}
    if not (failures and films_afterwards(config)):
        return
    episodes = range(max(failures) + 1)
    config = load_config(config, {"env.render_mode": video_mode(config)})
    with scratch_folder() as logs:
        answers = _answers(
            writing_nothing(config, logs), episodes, folder, lambda envs: None, {*episodes} - {*failures}
        )
        with closing(answers):
            again = [each.result for played in answers for each in played]
    if differing := sorted(each.episode for each in again if each.digest != failures[each.episode]):
        for episode in differing:
            video_path(folder, episode).unlink(missing_ok=True)
        logging.getLogger("simdeck").warning(
            "%d of the failures have no video, since they went otherwise when played again, from episode %d "
            "on. The env or the policy may draw numbers that no seed fixes.",
            len(differing),
            differing[0],
        )


def writing_nothing(config: Config, logs: Path) -> Config:
    """The config for episodes that are played again, without the dataset, logs and `record_video`."""
    options = dict(config.env.options)
    if (name := config.record.log_option) and options.get(name):
        options[name] = str(logs)
    wrappers = tuple(each for each in config.wrappers if each.type != "record_video")
    run = config.run.model_copy(update={"dataset": False})
    return replace(config, env=Spec(config.env.type, options), wrappers=wrappers, run=run)


def video_mode(config: Config) -> str:
    """The `render_mode` for videos. A list of pictures is handed out once, so it cannot be shared."""
    shared = any(wrapper.type == "record_video" for wrapper in config.wrappers)
    return "rgb_array" if shared else config.record.video_mode


def films_afterwards(config: Config) -> bool:
    """An engine that cannot repeat an episode films each as it is played, and keeps the failures."""
    return config.run.videos == FAILURES and config.engine.deterministic


def _answers(
    config: Config,
    episodes: range,
    folder: Path,
    on_ready: Callable[[Sequence[Description]], None],
    finished: Collection[int],
) -> Generator[list[Played], None, None]:
    """As `play_episodes`, but it writes no dataset, and yields after each answer of the envs."""
    # Episode k goes to an env that has list k mod n of `vector.overrides`, whichever of them is free.
    count = len(config.vector.overrides) or 1
    queues = [(k for k in episodes[first::count] if k not in finished) for first in range(count)]
    played = [replace(each, seed=config.seed) for each in env_configs(config)[:count]]
    if config.vector.executor == "ray":
        with open_pool(_env_configs(config)[: max(episodes.stop, count)]) as pool:
            on_ready(pool.descriptions)
            yield from play_on_nodes(pool, played, queues, folder)
        return
    variants = [Variant(each, policy_factory(each), own) for each, own in zip(played, queues, strict=True)]
    configs = _env_configs(_with_batch(config, episodes.stop - len(finished)))[: max(episodes.stop, count)]
    with open_pool(configs, batched=True) as pool:
        descriptions = pool.descriptions
        kinds = [
            (each.env.type, env.observation_spaces, env.action_spaces)
            for each, env in zip(played, descriptions, strict=False)
        ]
        if all(kind == kinds[0] for kind in kinds[1:]):
            yield from _play(pool, variants, folder, lambda: on_ready(descriptions))
            return
    on_ready(descriptions)
    for first, variant in enumerate(variants):  # Their rows cannot share a table.
        with open_pool(configs[first::count], batched=True) as pool:
            yield from _play(pool, [variant], folder, lambda: None)


def _play(
    pool: Pool, variants: Sequence[Variant], folder: Path, on_ready: Callable[[], None]
) -> Iterator[list[Played]]:
    with closing(Player(pool, variants, folder)) as player:
        on_ready()
        yield from player.play()


def _env_configs(config: Config) -> list[Config]:
    return list(map(with_env_observation, env_configs(config)))


def _with_batch(config: Config, episodes: int) -> Config:
    """If the config leaves the envs open, as many in this process as make a good batch."""
    vector = config.vector
    is_open = not vector.sets_num_envs and vector.executor in (None, "serial") and vector.workers is None
    if not (is_open and episodes > 1 and config.engine.batch and keeps_rows_apart(config)):
        return config
    with open_pool(_env_configs(config), batched=True) as trial:
        (env,) = trial.descriptions
    if not env.batchable:
        return config
    count = min(episodes, _BATCH_WHILE_FILMING if config.run.videos else _BATCH)
    if config.run.dataset:
        trees = [Tree(space) for space in env.observation_spaces.values()]
        size_bytes = sum(leaf.nbytes for tree in trees for leaf in tree.flatten(tree.zeros(1)))
        count = min(count, _MOST_RECORDED_BYTES // size_bytes + 1)
    return replace(config, vector=vector.model_copy(update={"num_envs": count, "executor": "serial"}))
