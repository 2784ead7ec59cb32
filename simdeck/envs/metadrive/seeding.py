"""What MetaDrive draws from a map's seed, so that a seed means the same on every engine and in DI-drive."""

import hashlib
import random
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from simdeck.backend import reset_options
from simdeck.envs.metadrive.options import MAX_SEED
from simdeck.errors import ConfigError

DEFAULT_LANE_NUM, DEFAULT_LANE_WIDTH_M = 3, 3.5


class MapSpec(NamedTuple):
    """All that decides a map."""

    seed: int
    blocks: int | str
    lane_num: int
    lane_width_m: float
    first_length_m: float
    accident_prob: float
    mend_ramps: bool = False
    """MetaDrive 0.4.3 lays a ramp's taper eastwards, so that after a turn its solid line crosses the road.
    If true, the taper follows the road."""
    crossroads: bool = False
    """Lay the one block, X or O, as MetaDrive's multi-agent scenes do: with arms of `first_length_m`."""


class Choice(NamedTuple):
    """The seeds that fix an episode. They are the options of `reset`."""

    map_seed: int
    traffic_seed: int


def whole_numbers(
    wanted: Mapping[str, Any] | None, keys: Sequence[str], limits: Mapping[str, int] = {}
) -> dict[str, int]:
    """The options of `reset`, checked. Each may be as large as a seed, unless it has a limit of its own."""
    given = reset_options(wanted, keys)
    for key, number in given.items():
        most = limits.get(key, MAX_SEED)
        if isinstance(number, bool) or not isinstance(number, int | np.integer) or not 0 <= number <= most:
            raise ConfigError(f"{key} should be a whole number from 0 to {most}, not {number!r}")
    return {key: int(number) for key, number in given.items()}


def choose_episode(
    wanted: Mapping[str, Any] | None, rng: np.random.Generator, maps: range, random_traffic: bool
) -> Choice:
    """Draw the seeds that the options of `reset` leave open."""
    given = whole_numbers(wanted, Choice._fields)
    map_seed = given.get("map_seed", int(rng.integers(maps.start, maps.stop)))
    traffic_seed = int(rng.integers(MAX_SEED))
    return Choice(map_seed, given.get("traffic_seed", traffic_seed if random_traffic else map_seed))


class Draws:
    """The numbers that MetaDrive's `get_np_random(seed)` draws.

    It is a Mersenne Twister, as is Python's own generator, which starts twenty times as fast as numpy's.
    """

    def __init__(self, seed: int) -> None:
        digest = hashlib.sha512(str(seed).encode()).digest()
        self._random = random.Random(int.from_bytes(digest[:8], "little"))

    def share(self) -> float:
        """`rand()`."""
        return self._random.random()

    def below(self, count: int) -> int:
        """`randint(0, count)`, which is also the index that `choice` takes of `count` things."""
        mask = (1 << (count - 1).bit_length()) - 1
        while mask and (number := self._random.getrandbits(32) & mask) >= count:
            pass
        return number if mask else 0

    def weighted(self, chances: Iterable[float]) -> int:
        """The index that `choice` takes with `p=chances`."""
        bounds = list(accumulate(chances))
        return bisect_right([bound / bounds[-1] for bound in bounds], self.share())

    def shuffle(self, items: list[Any]) -> None:
        for last in range(len(items) - 1, 0, -1):
            other = self.below(last + 1)
            items[last], items[other] = items[other], items[last]


def draw_lanes(
    seed: int, width_m: float | None, lane_num: int | None, random_counts: range
) -> tuple[float, int]:
    """A map's lane width and its number of lanes. Each is drawn if it is None."""
    if width_m is None or lane_num is None:
        draws = Draws(seed)
        width_m = width_m or draws.share() * 1.5 + 3
        lane_num = lane_num or random_counts[draws.below(len(random_counts))]
    return width_m, lane_num


def parameter_shares(object_seed: int, skip: int = 0) -> Iterator[float]:
    """Where in their ranges, from 0 to 1, an object's parameters lie, each time that it draws them."""
    draws = Draws(object_seed)
    for _ in range(skip):
        draws.below(1_000_000)
    while True:
        yield Draws(draws.below(1_000_000)).share()


def ego_power(seed: int) -> float:
    """Where in their ranges, from 0 to 1, the ego's engine and brakes lie."""
    return 1 - next(parameter_shares(Draws(seed).below(65_536)))
