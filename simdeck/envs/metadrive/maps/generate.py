"""MetaDrive's procedural maps, generated without it: the same map for the same seed."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise

import numpy as np

from simdeck.driving.cache import RecentCache
from simdeck.driving.roads.lanes import CENTRE_LINE
from simdeck.driving.roads.navigation import find_ways
from simdeck.envs.metadrive.maps import blocks
from simdeck.envs.metadrive.maps.accidents import accident_scenes
from simdeck.envs.metadrive.maps.budget import SearchBudget
from simdeck.envs.metadrive.maps.layout import LaidRoad, Layout
from simdeck.envs.metadrive.maps.network import Block, NamedRoad, Network, Taper, build_network
from simdeck.envs.metadrive.seeding import Draws, MapSpec, parameter_shares

# The chance of each block on a map that is given as a count, in MetaDrive's order.
_CHANCES = {"C": 0.3, "S": 0.1, "r": 0.1, "R": 0.1, "X": 0.15, "T": 0.15, "O": 0.1}
_TRIES_PER_BLOCK = 5
_BLOCK_SEEDS = 10_000
_CROSSROADS_ENTRY_DEG = 70.0
TWO_WAY_BLOCKS = "SCrR"


def generate_network(spec: MapSpec) -> Network:
    """The map that MetaDrive 0.4.3 generates for these settings.

    Raises:
        ConfigError: The blocks cannot be laid without crossing.
    """
    layouts = _crossroads(spec) if spec.crossroads else _Search(spec).run()
    for layout, following in pairwise(layouts):
        joint = f"-{following.approach.end}"
        layout.entrances = [road for road in layout.entrances if road.start != joint]
    network = _tabulate(layouts, spec)
    if spec.crossroads:
        _aim_at_arms(network)
    obstacles = accident_scenes(network.lanes, network.roads, network.blocks, spec.accident_prob, spec.seed)
    return replace(network, obstacles=tuple(obstacles))


recent_network = RecentCache(generate_network)
"""The same, from a store that the whole process shares."""


def _aim_at_arms(network: Network) -> None:
    """Make the far end of each arm of a crossroads a destination."""
    names = network.node_names.tolist()
    for destination, entrance in enumerate(network.arm_entrances()):
        start = names[network.roads["start_node"][entrance]]
        goal = start[1:] if start.startswith("-") else f"-{start}"
        find_ways(network.roads, len(names), names.index(goal), destination)


def _crossroads(spec: MapSpec) -> list[Layout]:
    first = blocks.first_block(spec.lane_num, spec.lane_width_m, spec.first_length_m)
    layout = Layout(f"1{spec.blocks}", first.exits[0], spec.lane_num, spec.lane_width_m)
    if spec.blocks == "X":
        blocks.intersection(layout, 0.5, spec.first_length_m, u_turns=spec.lane_num > 1)
    else:
        blocks.roundabout(layout, 0.5, spec.first_length_m, _CROSSROADS_ENTRY_DEG)
    return [first, layout]


class _Search:
    """Adds blocks one by one. A block that does not fit in five tries sends the search back by one."""

    def __init__(self, spec: MapSpec) -> None:
        self._spec, self._draws = spec, Draws(spec.seed)
        self._budget = SearchBudget(spec.blocks, spec.seed)
        self._laid = [blocks.first_block(spec.lane_num, spec.lane_width_m, spec.first_length_m)]
        self._builders: dict[str, Callable[[Layout, float], None]] = {
            "S": blocks.straight_block,
            "C": blocks.curve,
            "r": partial(blocks.on_ramp, eastward_taper=not spec.mend_ramps),
            "R": partial(blocks.off_ramp, eastward_taper=not spec.mend_ramps),
            "X": blocks.intersection,
            "T": blocks.t_junction,
            "O": blocks.roundabout,
        }

    def run(self) -> list[Layout]:
        tries: list[Iterator[Layout]] = []  # For each block, its further layouts that fit.
        while len(self._laid) <= self._budget.block_count:
            if undo := self._budget.blocks_to_undo(len(tries)):
                del self._laid[-undo:]
                del tries[len(self._laid) :]
            else:
                tries.append(self._next_block())
            while tries and (layout := next(tries[-1], None)) is None:
                tries.pop()
                del self._laid[max(len(tries), 1) :]
            if tries and layout is not None:
                self._laid.append(layout)
        return self._laid

    def _next_block(self) -> Iterator[Layout]:
        spec, number, exits = self._spec, len(self._laid), self._laid[-1].exits
        if isinstance(spec.blocks, str):
            letter = spec.blocks[number - 1]
        else:
            letter = list(_CHANCES)[self._draws.weighted(_CHANCES.values())]
        approach = exits[self._draws.below(len(exits))]
        shares = parameter_shares(self._draws.below(_BLOCK_SEEDS), skip=1)
        for _ in range(_TRIES_PER_BLOCK):
            self._budget.count_attempt()
            layout = Layout(f"{number}{letter}", approach, spec.lane_num, spec.lane_width_m)
            self._builders[letter](layout, next(shares))
            if not layout.crosses(self._laid):
                yield layout


def _tabulate(layouts: Sequence[Layout], spec: MapSpec) -> Network:
    laid = [(road, block) for block, layout in enumerate(layouts) for road in layout.ordered_roads]
    numbers = {road: number for number, (road, _) in enumerate(laid)}
    tables = [layout.outlines for layout in layouts]
    is_taper = np.concatenate([table["is_taper"] for table in tables])
    rows = np.concatenate([table.view(np.float64).reshape(len(table), -1) for table in tables])
    last_exits = layouts[-1].exits
    return build_network(
        roads=[NamedRoad(road.start, road.end, road.lines, block) for road, block in laid],
        tapers=[Taper(way, block) for block, layout in enumerate(layouts) for _, way in layout.tapers],
        centre_lines=rows[np.argsort(is_taper, kind="stable"), : len(CENTRE_LINE)],
        width_m=spec.lane_width_m,
        goal=last_exits[Draws(spec.seed).below(len(last_exits))].end,
        blocks=[_block(layout, numbers) for layout in layouts[1:]],
        entrance_roads=[numbers[road] for layout in layouts for road in layout.entrances],
    )


def _block(layout: Layout, numbers: dict[LaidRoad, int]) -> Block:
    letter = layout.name[-1]
    spawn_roads = [
        *(road for road in layout.entrances if road not in layout.spawn_roads),
        *layout.spawn_roads,
    ]
    oncoming = [road for road in layout.roads if road.is_oncoming and letter in TWO_WAY_BLOCKS]
    return Block(
        letter=letter,
        spawn_roads=tuple(numbers[road] for road in spawn_roads),
        oncoming_roads=tuple(numbers[road] for road in oncoming),
        approach_road=numbers[layout.approach],
        exit_roads=tuple(numbers[road] for road in layout.exits),
        distance_m=layout.distance_m(),
    )
