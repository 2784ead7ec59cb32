"""The map of a scene and the cars with which it starts, drawn in the order that MetaDrive draws them."""

from typing import NamedTuple

import numpy as np

from simdeck.envs.metadrive.continuous.native.lanes import arm_entrances, recent_map
from simdeck.envs.metadrive.continuous.native.scenes import (
    MODEL_NAMES,
    RANDOM_MODELS,
    Scene,
    recent_scene,
    scene_spec,
)
from simdeck.envs.metadrive.continuous.native.tables import CONTROLLED, MAX_DESTINATIONS, SPAWN
from simdeck.envs.metadrive.maps.network import FORWARD, NONE, Table
from simdeck.envs.metadrive.multi.options import MultiOptions
from simdeck.envs.metadrive.multi.scenes import SCENES, SLOT_M
from simdeck.envs.metadrive.seeding import Choice, Draws, MapSpec

MAX_ENTRANCES = 8 * MAX_DESTINATIONS
ENTRANCE = np.dtype([("lane", "i4"), ("arm", "i4")])
"""A lane at whose start new cars enter. A world's unused rows have the lane NONE."""
COMING = np.dtype([(name, "i4") for name in ("arms", "u_turns", "model", "allow_respawn", "delay_done")])
"""How cars come and go. A `model` of NONE is drawn for each."""

_ARM_M, _JITTER_ALONG_M, _JITTER_ACROSS_M = 60.0, 1.0, 0.25


class Start(NamedTuple):
    """All that the kernel needs to start an episode."""

    map: MapSpec
    scene: Scene
    entrances: Table


def coming_of(options: MultiOptions) -> Table:
    """The table of one row of `COMING`."""
    block = SCENES[options.scene].block
    model = NONE if options.random_agent_model else MODEL_NAMES.index(options.vehicle_config.vehicle_model)
    arms, u_turns = MAX_DESTINATIONS if block else 1, block != "X" or options.lanes > 1
    return np.array([(arms, u_turns, model, options.allow_respawn, options.delay_done)], COMING)


def draw_start(options: MultiOptions, choice: Choice) -> Start:
    spec, block = scene_spec(options, choice), SCENES[options.scene].block
    if block:
        layout = spec.map._replace(
            blocks=block, lane_num=options.lanes, first_length_m=_ARM_M, crossroads=True
        )
        spec = spec._replace(map=layout)
    network = recent_map(spec.map).network
    roads = arm_entrances(network) if block else [network.blocks[0].approach_road]
    lanes = [(lane, arm) for arm, road in enumerate(roads) for lane in network.lanes_of([road])]
    entrances = np.array(lanes + [(NONE, NONE)] * (MAX_ENTRANCES - len(lanes)), ENTRANCE)
    slots_per_lane = SCENES[options.scene].slots_per_lane // len(roads)
    slots = [(lane, arm, (slot + 0.5) * SLOT_M) for lane, arm in lanes for slot in range(slots_per_lane)]
    others = recent_scene(spec)  # Without its one ego.
    spawns = np.concatenate(
        [_seated(options, slots, Draws(choice.traffic_seed)), others.spawns[1:]], dtype=SPAWN
    )
    return Start(spec.map, Scene(spawns, options.num_agents + others.body_count - 1), entrances)


def _seated(options: MultiOptions, slots: list[tuple[int, int, float]], draws: Draws) -> Table:
    (arms, u_turns, model, *_), count = coming_of(options)[0].item(), options.num_agents
    first = slots[:1]
    draws.shuffle(slots)
    lanes, from_arms, along_m = zip(*(slots[:count] if count > 1 else first), strict=True)
    spawns = np.zeros(count, SPAWN)
    jitter = np.array([(1 - 2 * draws.share(), 2 * draws.share() - 1) for _ in lanes])
    spawns["along_m"], spawns["lateral_m"] = (
        along_m + _JITTER_ALONG_M * jitter[:, 0],
        _JITTER_ACROSS_M * jitter[:, 1],
    )
    goals = [[goal for goal in range(arms) if u_turns or goal != arm] for arm in from_arms]
    spawns["destination"] = [each[draws.below(len(each))] for each in goals] if arms > 1 else FORWARD
    spawns["model"] = [draws.below(RANDOM_MODELS) for _ in lanes] if model == NONE else model
    spawns["power"] = [draws.share() for _ in lanes]
    spawns["lane"], spawns["role"], spawns["wake_road"] = lanes, CONTROLLED, NONE
    return spawns
