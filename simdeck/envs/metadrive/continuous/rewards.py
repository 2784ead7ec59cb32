"""MetaDrive's reward, cost and endings, worked out from what either engine measures of the ego."""

import numpy as np

from simdeck.envs.metadrive.continuous.options import SteeringOptions
from simdeck.envs.metadrive.physics.bodies import Row, Table
from simdeck.envs.metadrive.traffic.vehicles import TOP_SPEED_KMH
from simdeck.kernels import inner, kernel

INFO = [
    ("speed_kmh", "f8"),
    ("distance_m", "f8"),
    ("lane", "i8"),
    *((name, "f8") for name in ("lateral_m", "lane_width_m")),
    *((name, "?") for name in ("arrive_dest", "out_of_road", "crash_vehicle", "crash_object")),
    *((name, "?") for name in ("crash_building", "crash_sidewalk", "crash")),
    *((name, "f8") for name in ("step_reward", "cost", "total_cost", "route_completion")),
]
INFO_KEYS = tuple(name for name, _ in INFO)

EGO = np.dtype(
    [
        *INFO,
        ("progress_m", "f8"),  # In this step, along its lane, or along the route if it has left that.
        ("route_lateral_m", "f8"),  # From the middle of that same lane.
        *((name, "?") for name in ("on_lane", "out_of_route", "on_solid_line", "on_broken_line")),
        ("reward_reversed", "?"),  # MetaDrive negates it off the route, where that is an oncoming road.
        ("steps", "i8"),
        ("random_state", "u8"),
        ("reward", "f8"),
        ("terminated", "?"),
        ("truncated", "?"),
    ],
    align=True,
)
"""A controlled car after a step. An engine fills in what it measures, and `judge` the rest."""

_AMOUNTS = (
    *("driving_reward", "speed_reward", "success_reward"),
    *("out_of_road_penalty", "crash_vehicle_penalty", "crash_object_penalty", "crash_sidewalk_penalty"),
    *("out_of_road_cost", "crash_vehicle_cost", "crash_object_cost"),
)
_SWITCHES = (
    *("use_lateral_reward", "out_of_road_done", "out_of_route_done", "on_continuous_line_done"),
    *("on_broken_line_done", "crash_vehicle_done", "crash_object_done"),
)
RULES = np.dtype(
    [*((name, "f8") for name in _AMOUNTS), *((name, "?") for name in _SWITCHES), ("max_steps", "f8")],
    align=True,
)


def rules_of(options: SteeringOptions) -> Table:
    """The options that `judge` reads, as a table of one row."""
    values = (getattr(options, name) for name in (*_AMOUNTS, *_SWITCHES))
    return np.array([(*values, options.max_steps or np.inf)], RULES)


@kernel
def judge(ego: Row, rules: Row) -> None:
    """Fill in the ego's reward, cost and endings."""
    ego.out_of_road = _is_out_of_road(ego, rules)
    ego.crash = ego.crash_vehicle or ego.crash_object or ego.crash_building or ego.crash_sidewalk
    centred = (
        max(1 - 2 * abs(ego.route_lateral_m) / ego.lane_width_m, 0.0) if rules.use_lateral_reward else 1.0
    )
    ego.step_reward = (
        rules.driving_reward * ego.progress_m * centred + rules.speed_reward * ego.speed_kmh / TOP_SPEED_KMH
    )
    if ego.reward_reversed:
        ego.step_reward = -ego.step_reward
    ego.reward, ego.cost = _reward_and_cost(ego, rules)
    if ego.arrive_dest:
        ego.reward = rules.success_reward
    if ego.steps == 0:
        return
    ego.total_cost += ego.cost
    ego.terminated = (
        ego.arrive_dest
        or ego.crash_building
        or (ego.out_of_road and rules.out_of_road_done)
        or (ego.crash_vehicle and rules.crash_vehicle_done)
        or (ego.crash_object and rules.crash_object_done)
    )
    ego.truncated = ego.steps >= rules.max_steps and not ego.terminated


@inner
def _is_out_of_road(ego: Row, rules: Row) -> bool:
    if not ego.on_lane or (rules.on_broken_line_done and ego.on_broken_line):
        return True
    if rules.out_of_route_done:
        return bool(ego.out_of_route)
    return bool(rules.on_continuous_line_done and (ego.on_solid_line or ego.crash_sidewalk))


@inner
def _reward_and_cost(ego: Row, rules: Row) -> tuple[float, float]:
    if ego.out_of_road:
        return -rules.out_of_road_penalty, rules.out_of_road_cost
    if ego.crash_vehicle:
        return -rules.crash_vehicle_penalty, rules.crash_vehicle_cost
    if ego.crash_object:
        return -rules.crash_object_penalty, rules.crash_object_cost
    if ego.crash_sidewalk:
        return -rules.crash_sidewalk_penalty, 0.0
    return ego.step_reward, 0.0
