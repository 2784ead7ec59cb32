"""ScenarioEnv's reward, cost and endings, and what both engines report of the ego beyond those."""

import math
from typing import Protocol

import numpy as np

from simdeck.driving.autopilot import approach_speed, safe_speed, steer_to_route
from simdeck.driving.physics.bodies import Body, forward_speed
from simdeck.driving.physics.contacts import Box, boxes_overlap, in_box_axes, shown_box
from simdeck.driving.roads.lanes import wrapped
from simdeck.driving.roads.polyline import coordinates_on, index_at
from simdeck.driving.sensors.headway import SIGHT_M, room_ahead
from simdeck.driving.traffic.replay import LOG_STEP_S, Casting
from simdeck.driving.world import EGO
from simdeck.envs.metadrive.outcomes import INFO_KEYS, Outcome, Stakes
from simdeck.envs.metadrive.scenario.options import ScenarioOptions
from simdeck.envs.metadrive.scenario.recording import CAUTION, STOP, Recording
from simdeck.kernels import Int64, RandomState, Table, inner, kernel, row_of

SCENARIO_INFO_KEYS = (
    *(key for key in INFO_KEYS if not key.startswith("lane")),
    *("route_completion", "on_solid_line", "red_light", "parked", "path_distance_m", "log_distance_m"),
    *("autopilot_steering", "autopilot_throttle", "replay_throttle"),
)
_ARRIVAL_SHARE, _BACKWARDS_SHARE, _OFF_ROUTE_M = 0.95, -0.1, 10.0
_LIGHT_HALF_M = 0.125, 3.0
_CRUISE_M_S, _HARD_BRAKING_M_S2, _FULL_THROTTLE_M_S2, _FULL_BRAKE_M_S2 = 11.0, 5.0, 2.9, 20.0


class ScenarioEgo(Outcome, Protocol):
    """The ego after a step. `distance_m` and `lateral_m` are its coordinates on the logged path."""

    steps: Int64
    random_state: RandomState
    # Means over the steps so far: from the logged path, and from where the log has the ego at the same time.
    path_distance_m: float
    log_distance_m: float
    autopilot_steering: float
    autopilot_throttle: float
    replay_throttle: float
    on_solid_line: bool
    red_light: bool
    parked: bool


class ScenarioRules(Stakes, Casting, Protocol):
    """The options that kernels read."""

    crash_human_penalty: float
    on_lane_line_penalty: float
    lateral_penalty: float
    heading_penalty: float
    steering_range_penalty: float
    crash_human_cost: float
    max_lateral_dist: float
    allowed_more_steps: float
    no_negative_reward: bool
    relax_out_of_road_done: bool
    out_of_route_done: bool
    crash_vehicle_done: bool
    crash_object_done: bool
    crash_human_done: bool
    mend_parked: bool
    checkpoint_sides: bool


def scenario_rules(options: ScenarioOptions) -> Table[ScenarioRules]:
    """A table of one row."""
    limits = {name: getattr(options, name) or np.inf for name in ("max_steps", "allowed_more_steps")}
    return row_of(ScenarioRules, options, **limits)  # type: ignore[no-any-return]


@kernel
def judge_on_path(
    ego: ScenarioEgo, body: Body, steering: float, recording: Recording, rules: ScenarioRules
) -> None:
    """Fill in the ego's place, reward, cost and endings, once an engine has said what it touches."""
    route, last_m = recording.route, ego.distance_m
    ego.distance_m, ego.lateral_m = coordinates_on(route, body.shown_x, body.shown_y)
    ego.speed_kmh, ego.route_completion = body.speed_kmh, ego.distance_m / route[len(route) - 1].along_m
    ego.arrive_dest = not rules.mend_parked if ego.parked else ego.route_completion > _ARRIVAL_SHARE
    ego.crash = ego.crash_vehicle or ego.crash_object or ego.crash_human
    is_off = abs(ego.lateral_m) > rules.max_lateral_dist
    if not rules.relax_out_of_road_done:
        is_off = ego.on_solid_line or (rules.out_of_route_done and abs(ego.lateral_m) > _OFF_ROUTE_M)
    ego.out_of_road = is_off or (ego.route_completion < _BACKWARDS_SHARE and not ego.parked)
    point = route[index_at(route, ego.distance_m)]
    askew = wrapped(abs(body.shown_heading - math.atan2(point.sin, point.cos)))
    ego.reward = ego.step_reward = _step_reward(ego, ego.distance_m - last_m, askew, steering, rules)
    if ego.arrive_dest or is_off:
        ego.reward = rules.success_reward if ego.arrive_dest else -rules.out_of_road_penalty
    ego.cost = is_off * rules.out_of_road_cost + ego.crash_vehicle * rules.crash_vehicle_cost
    ego.cost += ego.crash_object * rules.crash_object_cost + ego.crash_human * rules.crash_human_cost
    if ego.steps:
        _end_step(ego, body, recording, rules)


@inner
def _step_reward(
    ego: ScenarioEgo, gained_m: float, askew: float, steering: float, rules: ScenarioRules
) -> float:
    """The reward of a step that does not end the episode."""
    if ego.on_solid_line:
        return -rules.on_lane_line_penalty
    if ego.crash_human:
        return -rules.crash_human_penalty
    if ego.crash:
        return -rules.crash_object_penalty if ego.crash_object else -rules.crash_vehicle_penalty
    reward = rules.driving_reward * gained_m
    reward -= rules.lateral_penalty * abs(ego.lateral_m) / rules.max_lateral_dist
    reward -= rules.heading_penalty * askew / math.pi
    reward -= rules.steering_range_penalty * max(abs(steering) - 1 / max(ego.speed_kmh / 3.6, 0.01), 0.0)
    return max(reward, 0.0) if rules.no_negative_reward else reward


@inner
def _end_step(ego: ScenarioEgo, body: Body, recording: Recording, rules: ScenarioRules) -> None:
    """Add the step to the episode's totals, and say whether it was the last."""
    logged = recording.ego[min(ego.steps, len(recording.ego) - 1)]
    ego.total_cost += ego.cost
    ego.path_distance_m += (abs(ego.lateral_m) - ego.path_distance_m) / ego.steps
    if ego.steps < len(recording.ego):
        apart_m = math.hypot(logged.x - body.shown_x, logged.y - body.shown_y)
        ego.log_distance_m += (apart_m - ego.log_distance_m) / ego.steps
    ego.terminated = (
        ego.arrive_dest
        or ego.out_of_road
        or (ego.crash_vehicle and rules.crash_vehicle_done)
        or (ego.crash_object and rules.crash_object_done)
        or (ego.crash_human and rules.crash_human_done)
    )
    is_late = ego.steps >= min(rules.max_steps, len(recording.ego) + rules.allowed_more_steps)
    ego.truncated = (is_late or ego.parked) and not ego.terminated


@kernel
def advise(ego: ScenarioEgo, bodies: Table[Body], max_steering_rad: float, recording: Recording) -> None:
    """Fill in the lights that the ego touches, and the controls of the policies `scripted` and `replay`."""
    body, route, speed_m_s = bodies[EGO], recording.route, ego.speed_kmh / 3.6
    steering = steer_to_route(body, route, ego.distance_m) / max_steering_rad
    ego.autopilot_steering = min(max(steering, -1.0), 1.0)
    room_m, lead_m_s = room_ahead(bodies, EGO + 1, route, ego.distance_m, 0.0)
    stop_m = _watch_lights(ego, body, recording)
    wanted_m_s = min(
        safe_speed(route, ego.distance_m, room_m if room_m < SIGHT_M else math.inf, lead_m_s),
        approach_speed(stop_m - 1, 0.0),
    )
    cruise_m_s = max(_CRUISE_M_S, math.hypot(recording.ego[0].vx, recording.ego[0].vy))
    ego.autopilot_throttle = _throttle((min(wanted_m_s, cruise_m_s) - speed_m_s) / 0.3)
    ego.replay_throttle = _throttle(_catching_up(ego, body, recording))


@inner
def _watch_lights(ego: ScenarioEgo, body: Body, recording: Recording) -> float:
    """Note whether the ego is on a red light's line. Returns how far it is from one to stop at."""
    lights, stop_m = recording.lights, math.inf
    ego.red_light = False
    colours = recording.colours[min(ego.steps, len(recording.ego) - 1) * len(lights) :]
    for number in range(len(lights)):
        light, ahead_m = lights[number], lights[number].along_m - ego.distance_m - body.length_m / 2
        if colours[number] < CAUTION or light.along_m < 0 or ego.steps >= len(recording.ego):
            continue
        line = Box(light.x, light.y, light.cos, light.sin, *_LIGHT_HALF_M)
        ego.red_light |= colours[number] == STOP and boxes_overlap(shown_box(body), line)
        if (ego.speed_kmh / 3.6) ** 2 < 2 * _HARD_BRAKING_M_S2 * ahead_m:
            stop_m = min(stop_m, ahead_m)
    return stop_m


@inner
def _catching_up(ego: ScenarioEgo, body: Body, recording: Recording) -> float:
    """The acceleration that takes the ego to where the log has it soon. After the log, it rolls on."""
    frame = min(ego.steps + 8, len(recording.ego) - 1)
    if frame <= ego.steps + 2:
        last = recording.ego[frame]
        return (max(math.hypot(last.vx, last.vy), 2.0) - forward_speed(body)) / 0.5
    time_s, logged = (frame - ego.steps) * LOG_STEP_S, recording.ego[frame]
    ahead_m = in_box_axes(shown_box(body), logged.x, logged.y)[0]
    return 2 * (ahead_m - forward_speed(body) * time_s) / time_s**2


@inner
def _throttle(acceleration: float) -> float:
    return min(max(acceleration / (_FULL_THROTTLE_M_S2 if acceleration > 0 else _FULL_BRAKE_M_S2), -1.0), 1.0)
