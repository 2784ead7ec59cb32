"""What MetaDrive draws from a map's seed, so that a seed means the same on both engines and in DI-drive."""

import hashlib
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from simdeck.backend import reset_options
from simdeck.envs.metadrive.macro.options import MacroOptions
from simdeck.envs.metadrive.options import MAX_SEED
from simdeck.errors import ConfigError

DEFAULT_LANE_NUM, DEFAULT_LANE_WIDTH_M = 3, 3.5


class MapSpec(NamedTuple):
    seed: int
    blocks: int | str
    lane_num: int
    lane_width_m: float
    first_length_m: float
    accident_prob: float


class Choice(NamedTuple):
    """The seeds that fix an episode. They are the options of `reset`."""

    map_seed: int
    traffic_seed: int


def choose_episode(
    wanted: Mapping[str, Any] | None, rng: np.random.Generator, maps: range, random_traffic: bool
) -> Choice:
    """Draw the seeds that the options of `reset` leave open."""
    given = {}
    for key, seed in reset_options(wanted, Choice._fields).items():
        if isinstance(seed, bool) or not isinstance(seed, int | np.integer) or not 0 <= seed <= MAX_SEED:
            raise ConfigError(f"{key} should be a whole number from 0 to {MAX_SEED}, not {seed!r}")
        given[key] = int(seed)
    map_seed = given.get("map_seed", int(rng.integers(maps.start, maps.stop)))
    traffic_seed = int(rng.integers(MAX_SEED))
    return Choice(map_seed, given.get("traffic_seed", traffic_seed if random_traffic else map_seed))


def map_spec(options: MacroOptions, seed: int) -> MapSpec:
    rng = _generator(seed)
    width_m, lane_num = options.lane_width, options.lane_num
    if width_m is None:
        width_m = DEFAULT_LANE_WIDTH_M if options.random_lane_width is False else 3 + 1.5 * rng.rand()
    if lane_num is None:
        lane_num = DEFAULT_LANE_NUM if options.random_lane_num is False else int(rng.randint(4, 7))
    return MapSpec(seed, options.map, lane_num, width_m, options.exit_length, options.accident_prob)


def straight_lengths_m(seed: int, count: int) -> list[float]:
    block_seeds = _generator(seed).randint(0, 10_000, count).tolist()
    # A block draws its parameters when it is made, and again when it is laid.
    return [float(np.float32(40 + 40 * _parameter_share(block, draw=2))) for block in block_seeds]


def ego_power(seed: int) -> float:
    """Where in their ranges, from 0 to 1, the ego's engine and brakes lie."""
    return 1 - _parameter_share(int(_generator(seed).randint(0, 65_536)), draw=1)


def _parameter_share(object_seed: int, draw: int) -> float:
    return _generator(int(_generator(object_seed).randint(0, 1_000_000, draw)[-1])).rand()


def _generator(seed: int) -> np.random.RandomState:
    digest = hashlib.sha512(str(seed).encode()).digest()
    return np.random.RandomState(np.frombuffer(digest[:8], "<u4"))
