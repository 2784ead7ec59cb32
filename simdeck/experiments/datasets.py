"""Writes a run's episodes as Minari datasets, one for each agent or one for the team.

A kill in the middle of a write can damage an HDF5 file. So each episode's recording is kept until the run is
complete, and a run that goes on builds its datasets anew from those.
"""

import re
import shutil
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from gymnasium import Space, spaces

from simdeck.config import Config
from simdeck.core.spaces import Tree, leaf_spaces, part_name
from simdeck.errors import ConfigError
from simdeck.experiments.dataset_metadata import dataset_spec, episode_options, stored_options
from simdeck.experiments.folders import holds_results
from simdeck.experiments.policies import agent_choices
from simdeck.experiments.provenance import stored_run
from simdeck.experiments.team_data import TEAM, team_spaces
from simdeck.experiments.trajectories import DATASETS, RECORDED, Trajectory, read_trajectories
from simdeck.registry import Requirements
from simdeck.workers.protocol import Description

MINARI = Requirements(modules=("minari", "h5py", "PIL"), extra="datasets")
# Beside the numbers, HDF5 writes headers, names, and blocks that it fills later.
_COLUMN_BYTES, _NAME_BYTES, _SPARE_BYTES = 2048, 256, 1 << 17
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
        choices = agent_choices(stored_run(config), self._spaces)
        self._policies = {agent: choice.name for agent, choice in choices.items()}
        if config.run.dataset == TEAM:
            self._spaces = {TEAM: team_spaces(self._env)}
            self._policies = {TEAM: ", ".join(dict.fromkeys(self._policies.values()))}
        stored_options(config.run.reset_options)
        self._ids = _dataset_ids(self._spaces)
        self._trees = {agent: (Tree(seen), Tree(taken)) for agent, (seen, taken) in self._spaces.items()}
        self._leaves = {
            agent: (len(seen.paths), len(taken.paths)) for agent, (seen, taken) in self._trees.items()
        }
        self._storages: dict[str, Any] = {}
        self._episodes: dict[str, list[int]] = {agent: [] for agent in self._spaces}
        """For each of a dataset's episodes, the run's episode that it is part of."""
        self._steps = dict.fromkeys(self._spaces, 0)
        taken = [path for each in self._ids.values() if (path := folder / DATASETS / each).exists()]
        if taken and not (folder / RECORDED).exists():  # Only an unfinished run's datasets are built anew.
            raise holds_results(taken[0])
        (folder / RECORDED).mkdir(parents=True, exist_ok=True)
        for dataset_id in self._ids.values():
            shutil.rmtree(folder / DATASETS / dataset_id, ignore_errors=True)
        for episode in sorted(finished):
            self.add({episode: None})

    def add(self, episodes: Mapping[int, Iterable[Trajectory] | None]) -> None:
        """Add these episodes of the run. One whose trajectories are None is read from its recording."""
        by_agent = defaultdict(list)
        for episode, given in episodes.items():
            for each in read_trajectories(self._folder, episode, self._leaves) if given is None else given:
                by_agent[each.agent].append((episode, each))
        for agent, own in by_agent.items():
            columns = [column for _, each in own for column in each.columns]
            with self._writing(agent, sum(each.nbytes + _COLUMN_BYTES for each in columns)) as file:
                for episode, trajectory in own:
                    self._add_trajectory(file, trajectory)
                    self._episodes[agent].append(episode)
                    self._steps[agent] += len(trajectory.rewards)

    def finish(self) -> None:
        """Put the episodes in their own order, which the envs may not have finished them in."""
        from simdeck.experiments.minari_files import renumber

        for agent, episodes in self._episodes.items():
            ordered = sorted(range(len(episodes)), key=episodes.__getitem__)
            if moved := {old: new for new, old in enumerate(ordered) if old != new}:
                with self._writing(agent, len(moved) * _NAME_BYTES) as file:
                    renumber(file, moved)

    def _add_trajectory(self, file: Any, trajectory: Trajectory) -> None:
        from simdeck.experiments.minari_files import add_episode

        seen, taken = self._trees[trajectory.agent]
        attributes = {"total_steps": len(trajectory.rewards)}
        if trajectory.seed is not None:
            attributes["seed"] = trajectory.seed
        attributes |= _flattened(episode_options(trajectory.options or {}, self._config), "options")
        columns = {
            "observations": seen.unflatten(trajectory.observations),
            "actions": taken.unflatten(trajectory.actions),
            "rewards": trajectory.rewards,
            "terminations": trajectory.terminations,
            "truncations": trajectory.truncations,
            "infos": trajectory.infos,
        }
        add_episode(file, len(self._episodes[trajectory.agent]), attributes, columns)

    @contextmanager
    def _writing(self, agent: str, more_bytes: int) -> Iterator[Any]:
        from simdeck.experiments.minari_files import FILE, opened

        path = self._folder / DATASETS / self._ids[agent]
        if agent not in self._storages:
            self._storages[agent] = self._create(agent, path)
        with opened(path / "data" / FILE, more_bytes + _SPARE_BYTES) as file:
            try:
                yield file
            except (OSError, RuntimeError) as error:  # HDF5 reports a failed write as either.
                raise OSError(f"cannot write the dataset {path}: {error}") from None
        size_mb = round((path / "data" / FILE).stat().st_size / 1e6, 1)
        totals = {"total_episodes": len(self._episodes[agent]), "total_steps": self._steps[agent]}
        self._storages[agent].update_metadata(totals | {"dataset_size": size_mb})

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
                "algorithm_name": self._policies[agent],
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


def _flattened(options: Mapping[str, Any], prefix: str) -> dict[str, Any]:
    """Nested options under the names that Minari gives their attributes."""
    flat: dict[str, Any] = {}
    for key, value in options.items():
        name = f"{prefix}/{key}"
        flat |= _flattened(value, name) if isinstance(value, dict) else {name: value}
    return flat
