"""MetaDrive's reward, cost and endings, worked out from what either engine measures of the ego."""

from typing import Protocol

import numpy as np

from simdeck.driving.physics.models import TOP_SPEED_KMH
from simdeck.envs.metadrive.continuous.options import SteeringOptions
from simdeck.envs.metadrive.outcomes import INFO_KEYS, Outcome, Stakes, settle
from simdeck.kernels import Int64, RandomState, Table, inner, kernel, row_of

STEERING_INFO_KEYS = (*INFO_KEYS, "crash_sidewalk", "route_completion")


class Ego(Outcome, Protocol):
    """A controlled car after a step. An engine fills in what it measures, and `judge` the rest."""

    progress_m: float  # In this step, along its lane, or along the route if it has left that.
    route_lateral_m: float  # From the middle of that same lane.
    room_m: float  # Only with hazards.
    steps: Int64
    random_state: RandomState
    on_lane: bool
    out_of_route: bool
    on_solid_line: bool
    on_broken_line: bool
    reward_reversed: bool  # MetaDrive negates it off the route, where that is an oncoming road.


class Rules(Stakes, Protocol):
    """The options that `judge` reads."""

    speed_reward: float
    crash_sidewalk_penalty: float
    use_lateral_reward: bool
    out_of_road_done: bool
    out_of_route_done: bool
    on_continuous_line_done: bool
    on_broken_line_done: bool
    crash_vehicle_done: bool
    crash_object_done: bool


def rules_of(options: SteeringOptions) -> Table[Rules]:
    """A table of one row."""
    return row_of(Rules, options, max_steps=options.max_steps or np.inf)  # type: ignore[no-any-return]


@kernel
def judge(ego: Ego, rules: Rules) -> None:
    """Fill in the ego's reward, cost and endings."""
    ego.out_of_road = _is_out_of_road(ego, rules)
    hit_road_user = ego.crash_vehicle or ego.crash_human
    ego.crash = hit_road_user or ego.crash_object or ego.crash_building or ego.crash_sidewalk
    centred = 1.0
    if rules.use_lateral_reward:
        centred = max(1 - 2 * abs(ego.route_lateral_m) / ego.lane_width_m, 0.0)
    for_progress = rules.driving_reward * ego.progress_m * centred
    ego.step_reward = for_progress + rules.speed_reward * ego.speed_kmh / TOP_SPEED_KMH
    if ego.reward_reversed:
        ego.step_reward = -ego.step_reward
    settle(ego, rules)
    if ego.crash_sidewalk and not (ego.arrive_dest or ego.out_of_road or hit_road_user or ego.crash_object):
        ego.reward = -rules.crash_sidewalk_penalty
    if ego.steps == 0:
        return
    ego.total_cost += ego.cost
    ego.terminated = (
        ego.arrive_dest
        or ego.crash_building
        or (ego.out_of_road and rules.out_of_road_done)
        or (hit_road_user and rules.crash_vehicle_done)
        or (ego.crash_object and rules.crash_object_done)
    )
    ego.truncated = ego.steps >= rules.max_steps and not ego.terminated


@inner
def _is_out_of_road(ego: Ego, rules: Rules) -> bool:
    if not ego.on_lane or (rules.on_broken_line_done and ego.on_broken_line):
        return True
    if rules.out_of_route_done:
        return ego.out_of_route
    return rules.on_continuous_line_done and (ego.on_solid_line or ego.crash_sidewalk)
