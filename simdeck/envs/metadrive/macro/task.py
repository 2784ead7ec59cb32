"""The rules of `md_macro`, as kernels. Every engine runs a step in the same way:

begin_step(episode, action)
for each of the step's frames:
    control(episode)
    move the bodies
    if end_frame(episode, hit_vehicle, hit_object): break
end_step(episode)
"""

import math

from simdeck.driving.hazards.stage import Stage, play_hazards
from simdeck.driving.physics.bodies import CAR, WALKER, Body
from simdeck.driving.physics.contacts import box_of, in_box_axes
from simdeck.driving.physics.models import TOP_SPEED_KMH
from simdeck.driving.roads.lanes import NONE
from simdeck.driving.roads.navigation import track
from simdeck.driving.sensors.headway import room_ahead
from simdeck.driving.traffic.controls import apply_controls, idm_throttle, steer_along
from simdeck.driving.traffic.lane_driver import DI_DRIVE_HABITS, drive_traffic
from simdeck.driving.traffic.neighbours import chain_by_lane
from simdeck.driving.traffic.right_of_way import FREE_M, share_out_turns
from simdeck.driving.traffic.spawn import wake_traffic
from simdeck.driving.traffic.yielding import FRAMES_PER_DECISION, drive_at_target, drive_yielding
from simdeck.driving.world import EGO, World, remove
from simdeck.envs.metadrive.macro import sensing
from simdeck.envs.metadrive.macro.actions import (
    CRUISE_KMH,
    EGO_GAINS,
    FASTEST_TACTICAL_KMH,
    FRAMES_PER_PICTURE,
    FRAMES_PER_STEP,
    SLOWEST_KMH,
    SPEED_STEP_KMH,
    WAIT,
    Action,
)
from simdeck.envs.metadrive.macro.episode import MacroEpisode, MacroOutcome, Pose
from simdeck.envs.metadrive.macro.starts import try_to_enter
from simdeck.envs.metadrive.outcomes import settle
from simdeck.kernels import Table, inlined, inner, kernel

_REWARD_PER_M, _SLOW_KMH, _HARD_BRAKING_M_S2 = 0.02, 60.0, 8.0
_PAST_PEOPLE_M = 12.0


@kernel
def begin_step(episode: MacroEpisode, action: int) -> None:
    """Take one of the five actions, or WAIT."""
    progress, outcome = episode.progress[0], episode.outcome[0]
    progress.action, progress.frame, progress.pictures = action, 0, 0
    outcome.arrive_dest = outcome.crash_vehicle = outcome.crash_object = outcome.crash_human = False
    _retarget(episode.world, action, episode.settings[0].tactical)


@kernel(forceinline=True)
def control(episode: MacroEpisode) -> None:
    """Set every car's steering, engine and brake for the next frame."""
    world, progress, settings = episode.world, episode.progress[0], episode.settings[0]
    ego, body, waits = world.cars[EGO], world.bodies[EGO], progress.action == WAIT
    frame_s, decides = settings.physics_world_step_size, progress.frame % FRAMES_PER_DECISION == 0
    if decides or not settings.yielding:
        _survey(episode)
    if settings.tactical:
        drive_at_target(ego, body, world.lanes, waits, frame_s)
    else:
        ego.steering = steer_along(world, EGO, ego.target_lane, EGO_GAINS)
        ego.throttle = -1.0 if waits else idm_throttle(world.bodies, EGO, ego.target_kmh, NONE, 0.0)
        apply_controls(ego, body, False)
    if settings.yielding:
        drive_yielding(world, decides, frame_s)
    else:
        drive_traffic(world, DI_DRIVE_HABITS)
    if not waits:
        play_hazards(episode.stage, world, frame_s)


@kernel(forceinline=True)
def end_frame(episode: MacroEpisode, hit_vehicle: bool, hit_object: bool) -> bool:
    """Take in where the cars now are and what the ego touches. Returns whether the ego has crashed."""
    world, progress, outcome = episode.world, episode.progress[0], episode.outcome[0]
    for number in range(len(world.cars)):
        if world.bodies[number].kind == CAR:
            track(world.cars[number], world.bodies[number], world.lanes, world.roads)
    wake_traffic(world.cars, world.cars[EGO].road)
    progress.frame += 1
    if progress.action == WAIT:
        return False
    if not outcome.arrive_dest:
        outcome.arrive_dest = sensing.route_distance_m(world) > progress.finish_m and _is_on_route(world)
    crashed = not outcome.arrive_dest and (hit_vehicle or hit_object or world.bodies[EGO].hit_human)
    if crashed:
        outcome.crash_vehicle, outcome.crash_object = hit_vehicle, hit_object
        outcome.crash_human = world.bodies[EGO].hit_human
    if len(episode.film) and (crashed or progress.frame % FRAMES_PER_PICTURE == 0):
        _snapshot(world.bodies, episode.film[progress.pictures])
        progress.pictures += 1
    return crashed


@kernel
def end_step(episode: MacroEpisode) -> None:
    """Let cars leave and enter, and fill in `episode.outcome`."""
    world, progress = episode.world, episode.progress[0]
    for number in range(EGO + 1, len(episode.spawns)):
        if not world.cars[number].on_lane:
            remove(world, number)
            if episode.settings[0].cars_return:
                try_to_enter(episode, number)
    remember(episode)
    progress.frame = 0
    if progress.action != WAIT:
        progress.steps += 1
        _judge(episode)
        _look_ahead(episode)


@kernel
def remember(episode: MacroEpisode) -> None:
    """Add the present to what the observation shows of the past."""
    progress, bodies = episode.progress[0], episode.world.bodies
    _snapshot(bodies, episode.history[progress.snapshots % len(episode.history)])
    position = episode.trail[progress.snapshots % len(episode.trail)]
    position[0], position[1] = bodies[EGO].shown_x, bodies[EGO].shown_y
    progress.snapshots += 1


@inner
def _retarget(world: World, action: int, tactical: bool) -> None:
    """Set the ego's target lane and speed. A lane change counts from the lane that the car is in."""
    ego = world.cars[EGO]
    place = world.lanes[ego.lane].place
    if action == Action.IDLE and not tactical:
        ego.target_lane, ego.target_kmh = ego.lane, CRUISE_KMH
    elif action == Action.FASTER:
        ego.target_kmh = min(ego.target_kmh + SPEED_STEP_KMH, FASTEST_TACTICAL_KMH if tactical else math.inf)
    elif action == Action.SLOWER:
        ego.target_kmh = max(ego.target_kmh - SPEED_STEP_KMH, 0.0 if tactical else SLOWEST_KMH)
    elif action == Action.LANE_LEFT and place > 0:
        ego.target_lane = ego.lane - 1
    elif action == Action.LANE_RIGHT and place < world.roads[ego.road].lane_count - 1:
        ego.target_lane = ego.lane + 1


@inlined
def _survey(episode: MacroEpisode) -> None:
    """Find who is in which lane, and who gives way to whom."""
    chain_by_lane(episode.world)
    if episode.settings[0].yielding:
        now = episode.progress[0].snapshots * FRAMES_PER_STEP + episode.progress[0].frame
        share_out_turns(episode.world, episode.map.zones, episode.first_in_block, now)


@inner
def _snapshot(bodies: Table[Body], poses: Table[Pose]) -> None:
    for number in range(len(bodies)):
        body, pose = bodies[number], poses[number]
        pose.shown_x, pose.shown_y, pose.speed_kmh, pose.kind = (
            body.shown_x,
            body.shown_y,
            body.speed_kmh,
            body.kind,
        )
        pose.shown_forward_x, pose.shown_forward_y = body.shown_forward_x, body.shown_forward_y


@inner
def _judge(episode: MacroEpisode) -> None:
    """Fill in the ego's measurements, its endings, and DI-drive's reward and cost."""
    world, now, settings = episode.world, episode.outcome[0], episode.settings[0]
    distance_m, lane = sensing.route_distance_m(world), world.lanes[world.cars[EGO].lane]
    gained_m, now.distance_m = distance_m - now.distance_m, distance_m
    now.route_completion = min(distance_m / episode.progress[0].finish_m, 1.0)
    now.speed_kmh, now.lateral_m = world.bodies[EGO].speed_kmh, world.cars[EGO].lateral_m
    now.lane, now.lane_width_m = lane.place, lane.width_m
    now.out_of_road = not now.arrive_dest and _is_off_road(episode)
    now.crash = now.crash_vehicle or now.crash_object or now.crash_human
    now.terminated = now.arrive_dest or now.out_of_road or now.crash
    now.truncated = not now.terminated and episode.progress[0].steps >= settings.max_steps
    centred = max(1 - 2 * abs(now.lateral_m) / now.lane_width_m, 0.0) if settings.use_lateral else 1.0
    now.step_reward = (
        settings.driving_reward * _REWARD_PER_M * centred * gained_m
        + settings.speed_reward * now.speed_kmh / TOP_SPEED_KMH
        - settings.slow_penalty * (now.speed_kmh < _SLOW_KMH)
        - settings.step_penalty
    )
    settle(now, settings)
    now.total_cost = now.cost  # Whatever has a cost also ends the episode.


@inner
def _look_ahead(episode: MacroEpisode) -> None:
    """What a scripted driver needs besides the measurements."""
    world, outcome, ego = episode.world, episode.outcome[0], episode.world.cars[EGO]
    outcome.target_lane, outcome.target_speed_kmh = world.lanes[ego.target_lane].place, ego.target_kmh
    outcome.steering_trim = EGO_GAINS[1] * ego.heading_sum + EGO_GAINS[4] * ego.lateral_sum
    outcome.drift = ego.heading_error
    sensing.find_traffic(world, episode.map.route, outcome.traffic)
    sensing.sample_road(world, outcome.road_ahead)
    _survey(episode)
    outcome.junction_m, outcome.give_way_m = ego.junction_m, ego.give_way_m
    sensing.find_lane_gaps(world, outcome.lane_gaps)
    _look_out(episode.stage, world.bodies, outcome)


@inner
def _look_out(stage: Stage | None, bodies: Table[Body], outcome: MacroOutcome) -> None:
    """Have the ego give way where a hazard could stop. One that crosses is in no lane's gaps in time."""
    if stage is None:
        return
    watch, first = stage.watch[0], len(bodies) - len(stage.hazards)
    room_m, lead_m_s = room_ahead(bodies, first, stage.route, watch.along_m, watch.right_m, FREE_M)
    stop_m = max(room_m, 0.0) + max(lead_m_s, 0.0) ** 2 / (2 * _HARD_BRAKING_M_S2)
    for body in bodies[first:]:  # People by the road may step out, so it passes them slowly.
        distance_m = math.hypot(body.x - bodies[EGO].x, body.y - bodies[EGO].y)
        if body.kind >= WALKER and in_box_axes(box_of(bodies[EGO]), body.x, body.y)[0] > 0:
            stop_m = min(stop_m, distance_m / 2 + _PAST_PEOPLE_M)
    outcome.hazards_met, outcome.give_way_m = watch.met, min(outcome.give_way_m, stop_m)


@inlined
def _is_on_route(world: World) -> bool:
    """A lane counts from a little way inside its left neighbour."""
    lateral_m, lane = world.cars[EGO].lateral_m, world.lanes[world.cars[EGO].lane]
    return abs(lateral_m) <= lane.width_m / 2 or (lateral_m < 0 and lane.place > 0)


@inner
def _is_off_road(episode: MacroEpisode) -> bool:
    """Judged where the step ends, as in DI-drive: brushing a line on the way is allowed."""
    world = episode.world
    if sensing.touches_line(world.bodies[EGO], episode.map.solid_segments):
        return True
    if _is_on_route(world):
        return False
    return episode.settings[0].out_of_route_done or not sensing.on_any_lane(world.bodies[EGO], world.lanes)
