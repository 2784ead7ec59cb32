"""The map of a scene and the cars with which it starts, drawn in the order that MetaDrive draws them."""

from typing import Any

import numpy as np

from simdeck.driving.physics.bodies import MODEL_NAMES
from simdeck.driving.roads.lanes import FORWARD, MAX_DESTINATIONS, NONE
from simdeck.driving.traffic.spawn import Spawn
from simdeck.driving.world import CONTROLLED
from simdeck.envs.metadrive.continuous.native.simulator import NativeWorld, new_episode
from simdeck.envs.metadrive.continuous.native.starts import RANDOM_MODELS, recent_spawns, spawn_spec
from simdeck.envs.metadrive.maps.generate import recent_network
from simdeck.envs.metadrive.multi.native.step import Entrance, SeatedEpisode, Turnover
from simdeck.envs.metadrive.multi.options import MultiOptions
from simdeck.envs.metadrive.multi.scenes import SCENES, SLOT_M
from simdeck.envs.metadrive.multi.trips import Clock
from simdeck.envs.metadrive.seeding import Choice, Draws
from simdeck.kernels import Table, new_table, row_of, table_of

_ARM_M, _JITTER_ALONG_M, _JITTER_ACROSS_M = 60.0, 1.0, 0.25


def turnover_of(options: MultiOptions) -> Table[Turnover]:
    """A table of one row."""
    block = SCENES[options.scene].block
    model = NONE if options.random_agent_model else MODEL_NAMES.index(options.vehicle_config.vehicle_model)
    arms, u_turns = MAX_DESTINATIONS if block else 1, block != "X" or options.lanes > 1
    return row_of(Turnover, options, arms=arms, u_turns=u_turns, model=model)  # type: ignore[no-any-return]


def draw_world(options: MultiOptions, choice: Choice) -> NativeWorld:
    """A new episode, whose bodies have yet to be put down."""
    spec, block = spawn_spec(options, choice), SCENES[options.scene].block
    if block:
        layout = spec.map._replace(
            blocks=block, lane_num=options.lanes, first_length_m=_ARM_M, crossroads=True
        )
        spec = spec._replace(map=layout)
    network = recent_network(spec.map)
    roads = network.arm_entrances() if block else [network.blocks[0].approach_road]
    lanes = [(lane, arm) for arm, road in enumerate(roads) for lane in network.lanes_of([road])]
    slots_per_lane = SCENES[options.scene].slots_per_lane // len(roads)
    slots = [(lane, arm, (slot + 0.5) * SLOT_M) for lane, arm in lanes for slot in range(slots_per_lane)]
    others = recent_spawns(spec)
    seated = _seated(options, slots, Draws(choice.traffic_seed))
    spawns = np.concatenate([seated, others.first[1:]], dtype=seated.dtype)  # Without its one ego.
    base = new_episode(spec.map, others._replace(first=table_of(Spawn, spawns)))
    clock = new_table(Clock, random_state=np.random.default_rng(choice.traffic_seed).integers(2**62))
    return NativeWorld(SeatedEpisode(base.world, base, clock, table_of(Entrance, lanes)), spec.map)


def _seated(options: MultiOptions, slots: list[tuple[int, int, float]], draws: Draws) -> Any:
    arms, u_turns, model = turnover_of(options)[["arms", "u_turns", "model"]].item()
    count = options.num_agents
    first = slots[:1]
    draws.shuffle(slots)
    lanes, from_arms, along_m = zip(*(slots[:count] if count > 1 else first), strict=True)
    spawns = new_table(Spawn, count)
    jitter = np.array([(1 - 2 * draws.share(), 2 * draws.share() - 1) for _ in lanes])
    spawns["along_m"] = along_m + _JITTER_ALONG_M * jitter[:, 0]
    spawns["lateral_m"] = _JITTER_ACROSS_M * jitter[:, 1]
    goals = [[goal for goal in range(arms) if u_turns or goal != arm] for arm in from_arms]
    spawns["destination"] = [each[draws.below(len(each))] for each in goals] if arms > 1 else FORWARD
    spawns["model"] = [draws.below(RANDOM_MODELS) for _ in lanes] if model == NONE else model
    spawns["power"] = [draws.share() for _ in lanes]
    spawns["lane"], spawns["role"], spawns["wake_road"] = lanes, CONTROLLED, NONE
    return spawns
