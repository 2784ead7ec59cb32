"""The stages of a world's step: spawning, controls, traffic and physics, and judging a controlled car."""

from simdeck.envs.metadrive.continuous.native.idm import CRUISE_KMH, drive
from simdeck.envs.metadrive.continuous.native.lines import note_lines
from simdeck.envs.metadrive.continuous.native.navigation import localise, plan_route
from simdeck.envs.metadrive.continuous.native.scenes import MODEL_BODIES, MODEL_CONTROLS
from simdeck.envs.metadrive.continuous.native.sensors import route_margins_m
from simdeck.envs.metadrive.continuous.native.tables import DRIVING, GONE, TIMER_DRAWS, WAITING
from simdeck.envs.metadrive.continuous.rewards import judge
from simdeck.envs.metadrive.maps.network import BACKWARD, NONE, Row, Table, coordinates, point_on
from simdeck.envs.metadrive.physics.bodies import ABSENT, CAR, place, speed_kmh
from simdeck.envs.metadrive.physics.room import has_room, remove_if_crowded
from simdeck.envs.metadrive.physics.world import advance, index_bodies, note_touches, only_leans, sort_bodies
from simdeck.envs.metadrive.traffic.vehicles import TOP_SPEED_KMH
from simdeck.kernels import inner

_ROLLING_BRAKE, _ARRIVAL_M = 2.0, 5.0


@inner
def start_bodies(spawns: Table, bodies: Table, cars: Table, lanes: Table, roads: Table) -> None:
    for number in range(len(bodies)):
        spawn = spawns[number]
        bodies[number] = MODEL_BODIES[spawn.model]
        cars[number].model, cars[number].role = spawn.model, spawn.role
        spawn_body(spawn, number, bodies, cars[number], lanes, roads)
    for number in range(len(bodies) - 1, -1, -1):
        if spawns[number].needs_room and remove_if_crowded(bodies, number):
            cars[number].role = GONE
    index_bodies(bodies)


@inner
def spawn_body(spawn: Row, number: int, bodies: Table, car: Row, lanes: Table, roads: Table) -> None:
    body = bodies[number]
    x, y, heading = _pose(spawn, lanes)
    z = body.height_m / 2 if body.kind == CAR else 0.0
    place(bodies, number, x, y, z, heading)
    car.along_m, car.lateral_m = spawn.along_m, spawn.lateral_m
    plan_route(car, spawn.lane, spawn.destination, lanes, roads)
    if body.kind != CAR:
        return
    localise(car, body, lanes, roads)
    limits = MODEL_CONTROLS[car.model]
    car.engine_force = limits[0] + spawn.power * (limits[1] - limits[0])
    car.brake_force = limits[2] + spawn.power * (limits[3] - limits[2])
    car.max_steering_rad, car.steering, car.throttle = limits[4], 0.0, 0.0
    car.last_x, car.last_y, car.last_heading, car.route_along_m = x, y, body.shown_heading, 0.0
    car.target_lane, car.target_kmh = NONE, CRUISE_KMH
    car.heading_error = car.heading_sum = car.lateral_error = car.lateral_sum = 0.0
    car.overtake_timer, car.timers_used = spawn.first_timer, 0
    for draw in range(TIMER_DRAWS):
        car.timers[draw] = spawn.timers[draw]
    _apply_controls(car, body, False)


@inner
def _pose(spawn: Row, lanes: Table) -> tuple[float, float, float]:
    lane = lanes[spawn.lane]
    x, y = point_on(lane, spawn.along_m, spawn.lateral_m)
    return x, y, lane.heading + lane.curvature * spawn.along_m


@inner
def _apply_controls(car: Row, body: Row, can_reverse: bool) -> None:
    body.steering_rad = car.steering * car.max_steering_rad
    if car.throttle >= 0:
        body.engine_force = car.throttle * car.engine_force if speed_kmh(body) <= TOP_SPEED_KMH else 0.0
        body.brake_impulse = _ROLLING_BRAKE
    elif can_reverse:
        body.engine_force, body.brake_impulse = car.throttle * car.engine_force, 0.0
    else:
        body.engine_force, body.brake_impulse = 0.0, -car.throttle * car.brake_force


@inner
def take_controls(ego: Row, car: Row, body: Row, settings: Row) -> None:
    ego.steps += 1
    car.last_x, car.last_y, car.last_heading = body.shown_x, body.shown_y, body.shown_heading
    body.hit_car = body.hit_obstacle = False
    _apply_controls(car, body, settings.enable_reverse != 0)
    forwards_kmh = 3.6 * (body.vx * body.shown_forward_x + body.vy * body.shown_forward_y)
    if settings.mend_reverse and forwards_kmh < -TOP_SPEED_KMH:
        body.engine_force = max(body.engine_force, 0.0)


@inner
def wake_traffic(ego_road: int, spawns: Table, cars: Table) -> None:
    """Set a block's cars going when the ego is on the road that leads into it."""
    for number in range(len(cars)):
        if cars[number].role == WAITING and spawns[number].wake_road == ego_road:
            cars[number].role = DRIVING


@inner
def move_bodies(
    header: Row, settings: Row, spawns: Table, bodies: Table, cars: Table, lanes: Table, roads: Table
) -> None:
    for rank in range(len(bodies)):
        number = bodies[rank].sweep_body
        if cars[number].role == DRIVING:
            drive(rank, bodies, cars, lanes, roads)
            _apply_controls(cars[number], bodies[number], False)
    advance(bodies, settings.frame_s, settings.frames)
    re_entries = spawns[len(bodies) :]
    for number in range(len(cars)):
        car = cars[number]
        if car.role != DRIVING:
            continue
        localise(car, bodies[number], lanes, roads)
        if car.on_lane:
            continue
        if len(re_entries):
            # If the place is taken, the car drives on and tries the next one in the next step.
            spawn = re_entries[header.re_entries % len(re_entries)]
            header.re_entries += 1
            x, y, heading = _pose(spawn, lanes)
            if not spawn.needs_room or has_room(bodies, number, x, y, heading):
                spawn_body(spawn, number, bodies, car, lanes, roads)
        else:
            car.role, bodies[number].kind = GONE, ABSENT
    sort_bodies(bodies)


@inner
def judge_car(
    ego: Row, number: int, bodies: Table, cars: Table, lanes: Table, roads: Table, rules: Row
) -> None:
    """Fill in a controlled car's row of `EGO`."""
    _measure(ego, number, bodies, cars, lanes, roads)
    note_lines(ego, bodies[number], lanes, rules.on_broken_line_done)
    judge(ego, rules)


@inner
def _measure(ego: Row, number: int, bodies: Table, cars: Table, lanes: Table, roads: Table) -> None:
    car, body = cars[number], bodies[number]
    x, y, last_road = body.shown_x, body.shown_y, car.road
    along_m = coordinates(lanes[roads[last_road].first_lane], x, y)[0]
    localise(car, body, lanes, roads)
    road, lane = roads[car.road], lanes[car.lane]
    leftmost = lanes[road.first_lane]
    ego.distance_m += along_m - car.route_along_m
    car.route_along_m = along_m if car.road == last_road else coordinates(leftmost, x, y)[0]
    ego.route_completion = ego.distance_m / car.route_length_m
    ego.speed_kmh, ego.on_lane = speed_kmh(body), car.on_lane != 0
    ego.lane, ego.lateral_m, ego.lane_width_m = lane.place, car.lateral_m, lane.width_m
    ego.out_of_route = min(route_margins_m(body, leftmost, road)) < 0

    followed = lane if lane.road == car.road else leftmost
    ego.reward_reversed = lane.road != car.road and road.destination == BACKWARD
    along_m, ego.route_lateral_m = coordinates(followed, x, y)
    ego.progress_m = along_m - coordinates(followed, car.last_x, car.last_y)[0]

    final = lanes[roads[car.last_road].first_lane + roads[car.last_road].lane_count - 1]
    along_m, lateral_m = coordinates(final, x, y)
    within_road = (0.5 - road.lane_count) * lane.width_m <= lateral_m <= lane.width_m / 2
    ego.arrive_dest = abs(along_m - final.length_m) < _ARRIVAL_M and within_road
    note_touches(bodies, number)
    # Bullet holds a pushed car at no distance, so rounding decides: it reports half of those steps.
    unreported = ego.crash_vehicle and body.hit_car and only_leans(bodies, number)
    ego.crash_vehicle, ego.crash_object = body.hit_car and not unreported, body.hit_obstacle
