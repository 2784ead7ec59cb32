"""Steps a table of bodies."""

import math

from simdeck.driving.physics.bodies import (
    ABSENT,
    BARRIER,
    CAR,
    POST,
    SCRIPTED_CAR,
    WALKER,
    Body,
    is_car,
    show_pose,
)
from simdeck.driving.physics.contacts import box_of, overlap_m, push_apart, touching
from simdeck.driving.physics.vehicle import GRAVITY, apply_wheels, move_car
from simdeck.kernels import Table, inner, kernel

# Bodies are sorted along a line, so that each is compared with its neighbours only.
# The line is oblique, because roads tend to follow the axes and one at right angles to it gains nothing.
_SWEEP_X, _SWEEP_Y = math.cos(0.6), math.sin(0.6)
_FAR_M = 1e30
_LONGEST_REACH_M = 3.1  # The truck's.
_LEANING_M = 0.01
_STILL_M_S, _TREMBLE_M_S, _FRAMES_TO_SLEEP = 5e-3, 0.02, 10


@kernel
def index_bodies(bodies: Table[Body]) -> None:
    """Call this after writing whole rows of a table or changing its length, and before `advance`."""
    for number in range(len(bodies)):
        bodies[number].sweep_body = number


# No `fastmath`: with it, results depend on which kernels a process has compiled or loaded before.
@kernel(forceinline=True)
def advance(bodies: Table[Body], frame_s: float, frames: int) -> None:
    """Run some frames with the cars' present controls.

    A car that has come to rest with its engine off is skipped until it is driven, pushed or hit.
    """
    for car in bodies:
        if car.kind == CAR:
            car.steering_cos, car.steering_sin = math.cos(car.steering_rad), math.sin(car.steering_rad)
    for frame in range(frames):
        _collide(bodies, frame_s)
        for car in bodies:
            if car.kind >= SCRIPTED_CAR:
                car.x, car.y = car.x + car.vx * frame_s, car.y + car.vy * frame_s
                car.shown_x, car.shown_y = car.x, car.y
            if car.kind != CAR:
                continue
            car.still_frames = min(car.still_frames + 1, _FRAMES_TO_SLEEP) if _is_still(car, frame_s) else 0
            if frame == frames - 1:
                show_pose(car)
            if car.still_frames < _FRAMES_TO_SLEEP:
                move_car(car, frame_s)
        for car in bodies:  # In two short loops, the processor works on several cars at once.
            if car.kind == CAR and car.still_frames < _FRAMES_TO_SLEEP:
                apply_wheels(car, frame_s)
    for body in bodies:
        body.speed_kmh = 3.6 * math.sqrt(body.vx * body.vx + body.vy * body.vy)


@kernel
def note_touches(bodies: Table[Body], number: int) -> None:
    """Note a car's hits for what it overlaps now, as Bullet's contact test would."""
    for other in range(len(bodies)):
        if other != number and bodies[other].kind != ABSENT and touching(bodies[number], bodies[other]):
            _note_hit(bodies[number], bodies[other])


@inner
def only_leans(bodies: Table[Body], number: int) -> bool:
    """Whether a car has not sunk into any other, though it may be pushing one."""
    box = box_of(bodies[number])
    for other in range(len(bodies)):
        if other != number and is_car(bodies[other]) and overlap_m(box, box_of(bodies[other])) > _LEANING_M:
            return False
    return True


@inner
def _sort_bodies(bodies: Table[Body]) -> None:
    """Bring `sweep_body` and `sweep_m` up to date. The last order is nearly right, so this is linear."""
    for rank in range(len(bodies)):
        number = bodies[rank].sweep_body
        body = bodies[number]
        sweep_m = _FAR_M if body.kind == ABSENT else body.x * _SWEEP_X + body.y * _SWEEP_Y
        slot = rank
        while slot > 0 and bodies[slot - 1].sweep_m > sweep_m:
            bodies[slot].sweep_m = bodies[slot - 1].sweep_m
            bodies[slot].sweep_body = bodies[slot - 1].sweep_body
            slot -= 1
        bodies[slot].sweep_m, bodies[slot].sweep_body = sweep_m, number


@inner
def _collide(bodies: Table[Body], frame_s: float) -> None:
    _sort_bodies(bodies)
    for rank in range(len(bodies)):
        body = bodies[bodies[rank].sweep_body]
        if body.kind == ABSENT:
            break
        limit_m = bodies[rank].sweep_m + body.reach_m + _LONGEST_REACH_M
        for later in range(rank + 1, len(bodies)):
            if bodies[later].sweep_m > limit_m:
                break
            other = bodies[bodies[later].sweep_body]
            car, struck = (body, other) if body.kind == CAR else (other, body)
            if car.kind == CAR and touching(car, struck):
                # Between two steps, MetaDrive reports only the first hit that an obstacle ever takes.
                if struck.kind not in (BARRIER, POST) or not struck.hit_car:
                    _note_hit(car, struck)
                _note_hit(struck, car)
                push_apart(car, struck, frame_s)


@inner
def _note_hit(body: Body, other: Body) -> None:
    if is_car(other):
        body.hit_car = True
    elif other.kind >= WALKER:
        body.hit_human = True
    else:
        body.hit_obstacle = True


@inner
def _is_still(car: Body, frame_s: float) -> bool:
    if car.engine_force != 0:
        return False
    # At rest, a frame ends with the upward speed that the next frame's gravity takes away.
    sinking_m_s = car.vz - GRAVITY * frame_s
    turning = abs(car.pitch_rate) + abs(car.roll_rate) + abs(car.yaw_rate)
    return abs(sinking_m_s) < _STILL_M_S and abs(car.vx) + abs(car.vy) + turning < _TREMBLE_M_S
