"""Writes a run's episodes as Minari datasets, one for each agent.

A kill in the middle of a write can damage an HDF5 file. So each episode's recording is kept until the run is
complete, and a run that goes on builds its datasets anew from those.
"""

import errno
import os
import re
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from gymnasium import Space, spaces

from simdeck.config import Config
from simdeck.core.spaces import Tree, leaf_spaces, part_name
from simdeck.errors import ConfigError
from simdeck.experiments.dataset_metadata import dataset_spec, stored_options
from simdeck.experiments.folders import holds_results
from simdeck.experiments.policies import agent_choices
from simdeck.experiments.trajectories import DATASETS, RECORDED, Trajectory, read_trajectories
from simdeck.registry import Requirements
from simdeck.stored import MIB
from simdeck.workers.protocol import Description

MINARI = Requirements(modules=("minari", "h5py", "PIL"), extra="datasets")
_STORABLE = (spaces.Box, spaces.Discrete, spaces.MultiDiscrete, spaces.MultiBinary, spaces.Text)


class DatasetWriter:
    """Adds recorded episodes to the datasets under a run's folder.

    Args:
        config: The config as it is played.
        envs: The description of each env, whose spaces must be equal.
        folder: The run's folder.
        finished: The episodes that an earlier run has recorded there.

    Raises:
        ConfigError: If Minari cannot store the spaces or reset options, or the folder has such a dataset.
    """

    def __init__(
        self, config: Config, envs: Sequence[Description], folder: Path, finished: Iterable[int]
    ) -> None:
        self._config, self._env, self._folder = config, envs[0], folder
        self._spaces = {
            str(agent): (space, self._env.action_spaces[agent])
            for agent, space in self._env.observation_spaces.items()
        }
        _require_storable(envs, self._spaces)
        stored_options(config.run.reset_options)
        self._ids = _dataset_ids(self._spaces)
        self._trees = {agent: (Tree(seen), Tree(taken)) for agent, (seen, taken) in self._spaces.items()}
        self._leaves = {
            agent: (len(seen.paths), len(taken.paths)) for agent, (seen, taken) in self._trees.items()
        }
        self._storages: dict[str, Any] = {}
        self._added: list[int] = []
        taken = [path for each in self._ids.values() if (path := folder / DATASETS / each).exists()]
        if taken and not (folder / RECORDED).exists():  # Only an unfinished run's datasets are built anew.
            raise holds_results(taken[0])
        (folder / RECORDED).mkdir(parents=True, exist_ok=True)
        self._rebuild(finished)

    def add(self, episode: int) -> None:
        """Add an episode that has been recorded."""
        from minari.data_collector import EpisodeBuffer

        for trajectory in read_trajectories(self._folder, episode, self._leaves):
            seen, taken = self._trees[trajectory.agent]
            buffer = EpisodeBuffer(
                seed=trajectory.seed,
                options=stored_options(trajectory.options or {}) or None,
                observations=_nested(seen, trajectory.observations),
                actions=_nested(taken, trajectory.actions),
                rewards=trajectory.rewards,
                terminations=trajectory.terminations,
                truncations=trajectory.truncations,
                infos=trajectory.infos,
            )
            with self._writing(trajectory) as storage:
                storage.update_episodes([buffer])
        self._added.append(episode)

    def finish(self) -> None:
        """Put the episodes in their own order, which workers may not have finished them in."""
        if self._added != sorted(self._added):
            self._rebuild(self._added)

    def _rebuild(self, episodes: Iterable[int]) -> None:
        ordered, self._added, self._storages = sorted(episodes), [], {}
        for dataset_id in self._ids.values():
            shutil.rmtree(self._folder / DATASETS / dataset_id, ignore_errors=True)
        for episode in ordered:
            self.add(episode)

    @contextmanager
    def _writing(self, trajectory: Trajectory) -> Iterator[Any]:
        path = self._folder / DATASETS / self._ids[trajectory.agent]
        # HDF5 crashes the process if the disk fills under it. It pads each column to whole chunks.
        columns = (*trajectory.observations, *trajectory.actions, *trajectory.infos.values())
        if shutil.disk_usage(self._folder).free < MIB + sum(2 * each.nbytes + MIB // 64 for each in columns):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(path))
        try:
            if trajectory.agent not in self._storages:
                self._storages[trajectory.agent] = self._create(trajectory.agent, path)
            yield self._storages[trajectory.agent]
        except (OSError, RuntimeError) as error:  # HDF5 reports a failed write as either.
            raise OSError(f"cannot write the dataset {path}: {error}") from None

    def _create(self, agent: str, path: Path) -> Any:
        import minari
        from minari.dataset.minari_storage import MinariStorage

        config = self._config
        recoverable = not self._env.multi_agent and not config.vector.overrides
        path.mkdir(parents=True)
        storage = MinariStorage.new(
            path / "data",
            *self._spaces[agent],
            dataset_spec(config) if recoverable else None,
            jpeg_encoding=False,
        )
        storage.update_metadata(
            {
                "dataset_id": path.name,
                "minari_version": minari.__version__,
                "algorithm_name": agent_choices(config.run, self._spaces)[agent].name,
                "description": f"Played in simdeck's {config.env.type}, on the {config.engine.name} engine.",
            }
        )
        return storage


def discard_recordings(folder: Path) -> None:
    """Remove what only a run that goes on would need."""
    shutil.rmtree(folder / RECORDED, ignore_errors=True)


def _require_storable(
    envs: Sequence[Description], by_agent: dict[str, tuple[Space[Any], Space[Any]]]
) -> None:
    first = envs[0].observation_spaces, envs[0].action_spaces
    if any((env.observation_spaces, env.action_spaces) != first for env in envs):
        raise ConfigError("run.dataset: a dataset has one pair of spaces, and vector.overrides changes them")
    for pair in by_agent.values():
        for kind, space in zip(("observation", "action"), pair, strict=True):
            for path, leaf in leaf_spaces(space):
                if not isinstance(leaf, _STORABLE) or any("/" in str(key) for key in path):
                    raise ConfigError(
                        f"run.dataset: Minari cannot store the {kind}{part_name(path)}, a {leaf}"
                    )


def _dataset_ids(agents: Iterable[str]) -> dict[str, str]:
    """Minari's ids hold only letters, digits, `_` and `-`. Agents that would share one are numbered."""
    names = {agent: re.sub(r"[^\w-]", "_", agent) for agent in agents}
    distinct = len({name.casefold() for name in names.values()}) == len(names)
    return {
        agent: f"{name}-v0" if distinct else f"{name}-{n}-v0" for n, (agent, name) in enumerate(names.items())
    }


def _nested(tree: Tree, columns: list[Any]) -> Any:
    return tree.unflatten([column.tolist() if column.dtype.kind == "U" else column for column in columns])
