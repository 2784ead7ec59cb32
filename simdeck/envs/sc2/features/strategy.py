"""The strategy statistic z: a game's first builds in order, and everything that was built in it."""

import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from simdeck.envs.sc2.features.options import FeatureOptions, Side
from simdeck.envs.sc2.features.schema import (
    BEGINNING_ORDER_LENGTH,
    SPATIAL_SIZE,
    Array,
    observation_schema,
    padded,
)
from simdeck.envs.sc2.features.tables import ACTION_TYPES, BEGINNING_ORDER_ACTIONS, CUMULATIVE_STAT_ACTIONS
from simdeck.errors import ConfigError
from simdeck.stored import MIB, Format, read_limited

FORMAT = Format("a z file", max_bytes=64 * MIB)
HIDE_ORDER, HIDE_CUMULATIVE = 1, 2
RACE_NAMES = {0: "", 1: "terran", 2: "zerg", 3: "protoss", 4: "random"}

_ORDER_INDEX = {action: index for index, action in enumerate(BEGINNING_ORDER_ACTIONS) if action}
_CUMULATIVE_INDEX = {action: index for index, action in enumerate(CUMULATIVE_STAT_ACTIONS) if action}
_ZERGLING = ACTION_TYPES["Train_Zergling_quick"]
_SPINE_CRAWLER = ACTION_TYPES["Build_SpineCrawler_pt"]


class Z(NamedTuple):
    """A summary of a strategy. `bo_len` counts the whole build order; the arrays hold its first 20 builds.

    >>> blank_z(FeatureOptions()).beginning_order.shape
    (20,)
    """

    beginning_order: Array
    cumulative_stat: Array
    bo_len: int
    bo_location: Array


@dataclass(frozen=True)
class Strategy:
    """A z, and the game that it was taken from."""

    map_name: str
    races: str
    """The player's race and then the opponent's, as in `zergterran`; in a mirror match, one race."""
    born_location: int
    z: Z
    loop: int
    """The game loop of the player's last action."""
    spatial_size: tuple[int, int] = SPATIAL_SIZE
    """The grid that its locations count on."""
    hidden: int = 0
    """Flags for the parts that an agent is never shown: the fifth number of an entry in DI-star's files."""


def matchup(home_race: int, away_race: int) -> str:
    return RACE_NAMES[home_race] + ("" if away_race == home_race else RACE_NAMES[away_race])


def _make_z(order: Sequence[int], built: Iterable[int], cells: Sequence[int], size: tuple[int, int]) -> Z:
    dtype = observation_schema(size)["scalar_info"]["bo_location"].dtype
    cumulative = np.zeros(len(CUMULATIVE_STAT_ACTIONS), np.int8)
    cumulative[list(built)] = 1
    length = BEGINNING_ORDER_LENGTH
    if max(cells[:length], default=0) > np.iinfo(dtype).max:
        raise ConfigError(f"the build order has a location beyond the grid; raise spatial_size from {size}")
    first = padded(np.array(order[:length], np.int16), length)
    return Z(first, cumulative, len(order), padded(np.array(cells[:length], dtype), length))


def blank_z(options: FeatureOptions) -> Z:
    """The z of an agent that is told no strategy."""
    z = _make_z((), (), (), options.spatial_size)
    z.cumulative_stat[:] = options.zero_z_value
    return z


def summarise(actions: Iterable[tuple[int, int]], home: int, away: int, options: FeatureOptions) -> Z:
    """The z of a game's (action type, location) pairs. `home` and `away` are the start locations."""
    width = options.spatial_size[1]

    def squared_distance(first: int, second: int) -> int:
        return (first % width - second % width) ** 2 + (first // width - second // width) ** 2

    order, cells, built, zerglings = [], [], set(), 0
    for action_type, location in actions:
        zerglings += action_type == _ZERGLING
        if action_type == _ZERGLING and zerglings > options.bo_zergling_num:
            continue
        spine = options.filter_spine and action_type == _SPINE_CRAWLER
        if spine and squared_distance(location, home) < squared_distance(location, away):
            continue
        if action_type in _ORDER_INDEX:
            order.append(_ORDER_INDEX[action_type])
            cells.append(location)
        if action_type in _CUMULATIVE_INDEX:
            built.add(_CUMULATIVE_INDEX[action_type])
    return _make_z(order, built, cells, options.spatial_size)


def matching(
    strategies: Sequence[Strategy],
    map_names: Sequence[str],
    races: str,
    born_location: int,
    size: tuple[int, int],
) -> list[Strategy]:
    """The strategies for this matchup and start on a map of any of these names, moved to a grid of `size`."""
    found = list(strategies)
    for what, wanted, key in (
        ("map", [_plain_name(name) for name in map_names], lambda each: _plain_name(each.map_name)),
        ("matchup", [races], lambda each: each.races),
        ("start", [born_location], lambda each: _regrid(each.born_location, each.spatial_size, size)),
    ):
        offered = sorted({str(key(each)) for each in found})
        found = [each for each in found if key(each) in wanted]
        if not found:
            raise ConfigError(
                f"no z is for the {what} {wanted[0]} (this game: {map_names[0]}, {races}); "
                f"those given are for {', '.join(offered) or 'nothing'}"
            )
    return [_regridded(each, size) for each in found]


def _plain_name(map_name: str) -> str:
    """The game says `King's Cove LE`, its file `(2)KingsCoveLE`, and DI-star's z files `KingsCove`."""
    return re.sub(r"^\(\d+\)|(LE|TE|CE|AIE)(_v\d+)?$|\W", "", map_name).lower()


def _regrid(location: int, old: tuple[int, int], new: tuple[int, int]) -> int:
    return location // old[1] * new[1] + location % old[1]


def _regridded(strategy: Strategy, size: tuple[int, int]) -> Strategy:
    z = strategy.z
    cells = [_regrid(cell, strategy.spatial_size, size) for cell in z.bo_location.tolist()]
    z = z._replace(bo_location=_make_z((), (), cells, size).bo_location)
    born_location = _regrid(strategy.born_location, strategy.spatial_size, size)
    return replace(strategy, z=z, born_location=born_location, spatial_size=size)


_Order = list[Annotated[int, Field(ge=0, lt=len(BEGINNING_ORDER_ACTIONS))]]
_Built = list[Annotated[int, Field(ge=0, lt=len(CUMULATIVE_STAT_ACTIONS))]]
_Cells = list[Annotated[int, Field(ge=0)]]


class _Saved(BaseModel, defer_build=True):
    """An item of a z file's `strategies`."""

    map_name: str
    races: str
    born_location: int
    spatial_size: tuple[Side, Side]
    loop: int
    bo_len: int
    beginning_order: _Order
    cumulative_stat: _Built
    bo_location: _Cells

    def strategy(self) -> Strategy:
        z = _make_z(self.beginning_order, self.cumulative_stat, self.bo_location, self.spatial_size)
        z = z._replace(bo_len=self.bo_len)
        return Strategy(self.map_name, self.races, self.born_location, z, self.loop, self.spatial_size)


def strategy_entry(strategy: Strategy) -> dict[str, Any]:
    """A strategy as an item of a z file's `strategies`."""
    z = strategy.z
    return {
        **{name: value for name, value in vars(strategy).items() if name not in ("z", "hidden")},
        "bo_len": z.bo_len,
        "beginning_order": z.beginning_order.tolist(),
        "cumulative_stat": np.flatnonzero(z.cumulative_stat).tolist(),
        "bo_location": z.bo_location.tolist(),
    }


def load_strategies(path: Path) -> list[Strategy]:
    """Read a dataset's `z.json`, or one of DI-star's z files."""
    data = read_limited(path, FORMAT.max_bytes)
    try:
        content = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise ConfigError(f"cannot read z from {path}: {error}") from None
    try:
        if not isinstance(content, dict) or "format" not in content:
            return _from_di_star(content)
        saved = FORMAT.upgrade(content, path).get("strategies")
        return [each.strategy() for each in TypeAdapter(list[_Saved]).validate_python(saved)]
    except ValidationError as error:
        first = error.errors()[0]
        where = "/".join(map(str, first["loc"])) or "the top"
        raise ConfigError(f"{path} is not a z file: at {where}: {first['msg']}") from None


def _from_di_star(content: Any) -> list[Strategy]:
    rows = list[tuple[_Order, _Built, _Cells, int] | tuple[_Order, _Built, _Cells, int, int | None]]
    maps: Any = TypeAdapter(dict[str, dict[str, dict[int, rows]]]).validate_python(content)
    return [
        Strategy(map_name, races, born, _di_star_z(order, built, cells), loop, hidden=(z_type or [0])[0] or 0)
        for map_name, matchups in maps.items()
        for races, starts in matchups.items()
        for born, games in starts.items()
        for order, built, cells, loop, *z_type in games
    ]


def _di_star_z(order: list[int], built: list[int], cells: list[int]) -> Z:
    return _make_z(order, built, cells, SPATIAL_SIZE)._replace(bo_len=int(np.count_nonzero(order)))
