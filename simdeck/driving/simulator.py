"""What a `DrivingBatch` needs of an engine, and the part that all engines made of kernels share."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np
from numba.typed import List

from simdeck.core.batch import Mask
from simdeck.driving.physics.bodies import Body, is_car, velocity_of
from simdeck.driving.surroundings import POSE_FIELDS
from simdeck.kernels import Array, Table, kernel

E = TypeVar("E")
Poses = tuple[Array, Array]
"""For each world, the `POSE_FIELDS` of its cars, the controlled ones first; and their count."""


class Start(NamedTuple):
    """All that decides how an episode starts."""

    choice: Any
    """A named tuple of the options of `reset`."""
    noise_seed: int = 0


class Simulator(Protocol):
    """What a batch needs of an engine. It has a world for each env, and a row for each controlled car.

    `observations` may have more columns than it fills.
    """

    @property
    def egos(self) -> Any:
        """What was last measured of each row's car."""

    @property
    def outcomes(self) -> Any:
        """Each row's `reward`, `terminated` and `truncated`, and its info. It is always the same array."""

    def start(self, starts: Mapping[int, Start], active: Mask, observations: Array) -> None:
        """Begin an episode in each active world."""

    def step(self, controls: Array, active: Mask, observations: Array) -> None: ...

    def poses(self, active: Mask) -> Poses:
        """The cars of the active worlds."""

    def world(self, world: int) -> Any:
        """What an env shows of its world as `simulator`."""

    def saved(self, world: int) -> Any:
        """A world's state, for `restore` on another simulator with the same options."""

    def restore(self, world: int, saved: Any) -> None: ...

    def close(self) -> None:
        """Free what it holds besides memory, until the next start."""


class EpisodeSimulator:
    """Base class of a `Simulator` that holds each env's episode as a named tuple of tables with a `world`.

    Args:
        kept: The other tables that belong to an episode, with an env on their first axis.
    """

    def __init__(self, *kept: Any) -> None:
        self._kept = kept
        self._shown: list[Any] = [None] * len(kept[0])
        self.episodes: Any = None
        """A list that kernels can read. An env that has had no episode yet has another's there."""

    def begin(self, env: int, shown: Any) -> None:
        """Give an env the episode that is `shown.episode`. `world` then returns `shown`."""
        self._shown[env] = shown
        if self.episodes is None:
            self.episodes = _repeated(shown.episode, len(self._shown))
        else:
            _replace(self.episodes, env, shown.episode)

    def world(self, world: int) -> Any:
        return self._shown[world]

    def poses(self, active: Mask) -> Poses:
        return _poses(self.episodes, active)

    def saved(self, world: int) -> Any:
        return self._shown[world], [table[world].copy() for table in self._kept]

    def restore(self, world: int, saved: Any) -> None:
        shown, rows = saved
        if shown is not None:
            self.begin(world, shown)
        for table, row in zip(self._kept, rows, strict=True):
            table[world] = row

    def close(self) -> None:
        """It holds nothing but memory."""


@kernel(allocates=True)
def _poses(episodes: list[Any], active: Mask) -> Poses:
    """The poses of the bodies of the active episodes."""
    counts = np.zeros(len(active), np.int64)
    for env in range(len(active)):
        counts[env] = len(episodes[env].world.bodies) if active[env] else 0
    poses = np.empty((len(active), counts.max(), len(POSE_FIELDS)))
    for env in range(len(active)):
        write_poses(episodes[env].world.bodies[: counts[env]], poses[env])
    return poses, counts


@kernel
def write_poses(bodies: Table[Body], poses: Array) -> None:
    """Write a row of `POSE_FIELDS` for each body. What is no car counts as absent."""
    for number in range(len(bodies)):
        body, pose = bodies[number], poses[number]
        pose[0], pose[1] = body.shown_x if is_car(body) else np.nan, body.shown_y
        pose[2] = body.shown_heading
        pose[3], pose[4] = velocity_of(body)


# numba would compile a typed list's own methods in every process, since it does not cache them.
@kernel(allocates=True)
def _repeated(episode: E, count: int) -> Any:
    """A typed list of one episode, so many times."""
    episodes = List()
    for _ in range(count):
        episodes.append(episode)
    return episodes


@kernel(allocates=True)
def _replace(episodes: list[E], env: int, episode: E) -> None:
    """Set one entry of a typed list."""
    episodes[env] = episode
