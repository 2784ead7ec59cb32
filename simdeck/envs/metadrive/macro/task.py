"""The rules of `md_macro`, as kernels. Every engine runs a step in the same way:

begin_step(scene, action)
for each of the step's frames:
    control(scene)
    move the bodies, and write their poses and speeds into `scene.cars`
    if end_frame(scene, hit_vehicle, hit_object): break
end_step(scene)
remove the bodies of cars that are absent, and place those of cars that are entering
"""

import math

from simdeck.envs.metadrive.macro import rewards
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
from simdeck.envs.metadrive.macro.scene import Scene
from simdeck.envs.metadrive.maps.network import Row, Table
from simdeck.envs.metadrive.traffic import controllers, sensing, yielding
from simdeck.envs.metadrive.traffic.right_of_way import share_out_turns
from simdeck.envs.metadrive.traffic.spawn import try_to_enter
from simdeck.envs.metadrive.traffic.tracking import EGO, chain_by_lane, track
from simdeck.kernels import inner, kernel


@kernel
def begin_step(scene: Scene, action: int) -> None:
    """Take one of the five actions, or WAIT."""
    progress, outcome = scene.progress[0], scene.outcome[0]
    progress.action, progress.frame, progress.pictures = action, 0, 0
    outcome.arrive_dest = outcome.crash_vehicle = outcome.crash_object = False
    _retarget(scene, action)


@kernel
def control(scene: Scene) -> None:
    """Set every car's steering, engine and brake for the next frame."""
    progress, settings, cars, lanes = scene.progress[0], scene.settings[0], scene.cars, scene.lanes
    frame_s, decides = settings.physics_world_step_size, progress.frame % yielding.FRAMES_PER_DECISION == 0
    if decides or not settings.yielding:
        _survey(scene)
    if settings.tactical:
        yielding.drive_ego(cars[EGO], lanes, progress.action == WAIT, frame_s)
    else:
        controllers.drive_ego(cars[EGO], lanes, progress.action == WAIT)
    if settings.yielding:
        for number in range(EGO + 1, progress.car_count):
            yielding.drive_car(cars[number], cars, lanes, scene.first_in_lane, decides, frame_s)
    else:
        controllers.drive_traffic(cars, progress.car_count, lanes, scene.first_in_lane)


@kernel
def end_frame(scene: Scene, hit_vehicle: bool, hit_object: bool) -> bool:
    """Take in where the cars now are and what the ego touches. Returns whether the ego has crashed."""
    progress, outcome, ego = scene.progress[0], scene.outcome[0], scene.cars[EGO]
    track(scene.cars, progress.car_count, scene.lanes, scene.roads)
    progress.frame += 1
    if progress.action == WAIT:
        return False
    if not outcome.arrive_dest:
        past_finish = sensing.route_distance_m(ego, scene.lanes, scene.roads) > progress.finish_m
        outcome.arrive_dest = past_finish and _is_on_route(ego, scene.lanes)
    crashed = not outcome.arrive_dest and (hit_vehicle or hit_object)
    if crashed:
        outcome.crash_vehicle, outcome.crash_object = hit_vehicle, hit_object
    if len(scene.film) and (crashed or progress.frame % FRAMES_PER_PICTURE == 0):
        _snapshot(scene.cars, scene.film[progress.pictures])
        progress.pictures += 1
    return crashed


@kernel
def end_step(scene: Scene) -> None:
    """Let cars leave and enter, and fill in `scene.outcome`."""
    progress, settings = scene.progress[0], scene.settings[0]
    for car in scene.cars[EGO + 1 : progress.car_count]:
        if car.gone:
            car.absent = True
            if settings.cars_return:
                try_to_enter(
                    car,
                    scene.cars,
                    scene.lanes,
                    scene.roads,
                    scene.entrance_lanes,
                    progress,
                    settings.yielding > 0,
                )
    remember(scene)
    progress.frame = 0
    if progress.action != WAIT:
        progress.steps += 1
        _measure(scene)
        _look_ahead(scene)


@kernel
def remember(scene: Scene) -> None:
    """Add the present to what the observation shows of the past."""
    progress, ego = scene.progress[0], scene.cars[EGO]
    _snapshot(scene.cars, scene.history[progress.snapshots % len(scene.history)])
    position = scene.trail[progress.snapshots % len(scene.trail)]
    position[0], position[1] = ego.x, ego.y
    progress.snapshots += 1


@inner
def _retarget(scene: Scene, action: int) -> None:
    """Set the ego's target lane and speed. A lane change counts from the lane that the car is in."""
    ego = scene.cars[EGO]
    lane, tactical = scene.lanes[ego.lane], scene.settings[0].tactical
    if action == Action.IDLE and not tactical:
        ego.target_lane, ego.target_kmh = ego.lane, CRUISE_KMH
    elif action == Action.FASTER:
        ego.target_kmh = min(ego.target_kmh + SPEED_STEP_KMH, FASTEST_TACTICAL_KMH if tactical else math.inf)
    elif action == Action.SLOWER:
        ego.target_kmh = max(ego.target_kmh - SPEED_STEP_KMH, 0.0 if tactical else SLOWEST_KMH)
    elif action == Action.LANE_LEFT and lane.place > 0:
        ego.target_lane = ego.lane - 1
    elif action == Action.LANE_RIGHT and lane.place < scene.roads[lane.road].lane_count - 1:
        ego.target_lane = ego.lane + 1


@inner
def _survey(scene: Scene) -> None:
    """Find who is in which lane, and who gives way to whom."""
    progress = scene.progress[0]
    chain_by_lane(scene.cars, scene.first_in_lane)
    if scene.settings[0].yielding:
        now = progress.snapshots * FRAMES_PER_STEP + progress.frame
        share_out_turns(scene.cars, scene.lanes, scene.zones, scene.first_in_lane, scene.first_in_block, now)


@inner
def _snapshot(cars: Table, poses: Table) -> None:
    for number in range(len(cars)):
        car, pose = cars[number], poses[number]
        pose.x, pose.y, pose.heading, pose.speed_kmh = car.x, car.y, car.heading, car.speed_kmh
        pose.gone = car.absent


@inner
def _measure(scene: Scene) -> None:
    outcome, settings, ego = scene.outcome[0], scene.settings[0], scene.cars[EGO]
    distance_m = sensing.route_distance_m(ego, scene.lanes, scene.roads)
    gained_m, outcome.distance_m = distance_m - outcome.distance_m, distance_m
    outcome.route_completion = min(distance_m / scene.progress[0].finish_m, 1.0)
    outcome.speed_kmh, outcome.lateral_m = ego.speed_kmh, ego.lateral_m
    outcome.lane, outcome.lane_width_m = scene.lanes[ego.lane].place, scene.lanes[ego.lane].width_m
    outcome.out_of_road = not outcome.arrive_dest and _is_off_road(scene)
    outcome.crash = outcome.crash_vehicle or outcome.crash_object
    outcome.terminated = outcome.arrive_dest or outcome.out_of_road or outcome.crash
    outcome.truncated = not outcome.terminated and scene.progress[0].steps >= settings.max_steps
    outcome.step_reward = rewards.driving_reward(outcome, gained_m, settings)
    outcome.reward = rewards.final_reward(outcome, settings) if outcome.terminated else outcome.step_reward
    # Whatever has a cost also ends the episode.
    outcome.cost = outcome.total_cost = rewards.cost(outcome, settings)


@inner
def _look_ahead(scene: Scene) -> None:
    """What a scripted driver needs besides the measurements."""
    outcome, ego = scene.outcome[0], scene.cars[EGO]
    outcome.target_lane, outcome.target_speed_kmh = scene.lanes[ego.target_lane].place, ego.target_kmh
    outcome.steering_trim = EGO_GAINS[1] * ego.heading_sum + EGO_GAINS[4] * ego.lateral_sum
    outcome.drift = ego.heading_error
    sensing.find_traffic(scene.cars, scene.lanes, scene.roads, scene.route, outcome.traffic)
    sensing.sample_road(ego, scene.lanes, scene.roads, outcome.road_ahead)
    _survey(scene)
    outcome.junction_m, outcome.give_way_m = ego.junction_m, ego.give_way_m
    sensing.find_lane_gaps(scene.cars, scene.lanes, scene.first_in_lane, outcome.lane_gaps)


@inner
def _is_on_route(ego: Row, lanes: Table) -> bool:
    lane = lanes[ego.lane]
    # A lane counts from a little way inside its left neighbour.
    return bool(abs(ego.lateral_m) <= lane.width_m / 2 or (ego.lateral_m < 0 and lane.place > 0))


@inner
def _is_off_road(scene: Scene) -> bool:
    """Judged where the step ends, as in DI-drive: brushing a line on the way is allowed."""
    ego = scene.cars[EGO]
    if sensing.touches_solid_line(ego, scene.segments, scene.segment_kinds):
        return True
    if _is_on_route(ego, scene.lanes):
        return False
    return bool(scene.settings[0].out_of_route_done) or not sensing.on_any_lane(ego, scene.lanes)
