"""Contacts between bodies, seen from above: whether two overlap, and the impulses that part them."""

import math
from typing import NamedTuple

from simdeck.driving.physics.bodies import Body, is_round
from simdeck.driving.physics.ground import PUSH_OUT
from simdeck.kernels import inlined, inner

Pair = tuple[float, float]

_FRICTION = 0.25  # The product of two bodies' default frictions in Bullet.
_PASSES = 6


class Box(NamedTuple):
    """A rectangle around its centre, with the unit vector along it."""

    x: float
    y: float
    cos: float
    sin: float
    half_length_m: float
    half_width_m: float


@inner
def box_of(body: Body) -> Box:
    """A body's outline."""
    return Box(body.x, body.y, body.forward_x, body.forward_y, body.length_m / 2, body.width_m / 2)


@inner
def shown_box(body: Body) -> Box:
    """A body's outline, where drivers and sensors see it."""
    cos, sin = body.shown_forward_x, body.shown_forward_y
    return Box(body.shown_x, body.shown_y, cos, sin, body.length_m / 2, body.width_m / 2)


@inner
def box_between(start: Pair, end: Pair, half_width_m: float) -> Box:
    """The rectangle along a segment."""
    dx, dy = end[0] - start[0], end[1] - start[1]
    length_m = math.sqrt(dx * dx + dy * dy)
    per_m = 1 / max(length_m, 1e-9)
    x, y = (start[0] + end[0]) / 2, (start[1] + end[1]) / 2
    return Box(x, y, dx * per_m, dy * per_m, length_m / 2, half_width_m)


@inlined
def half_extents(box: Box, along_x: float, along_y: float) -> Pair:
    """How far a box reaches from its centre, along a direction and across it."""
    cos, sin = abs(box.cos * along_x + box.sin * along_y), abs(box.cos * along_y - box.sin * along_x)
    return cos * box.half_length_m + sin * box.half_width_m, sin * box.half_length_m + cos * box.half_width_m


@inner
def in_box_axes(box: Box, x: float, y: float) -> Pair:
    """How far a point is ahead of the box's centre, and to its left."""
    dx, dy = x - box.x, y - box.y
    return dx * box.cos + dy * box.sin, dy * box.cos - dx * box.sin


@inner
def _face_overlap(box: Box, other: Box) -> tuple[float, float, float]:
    """The least depth of `other` behind a face of `box`, and that face's outward normal."""
    ahead_m, left_m = in_box_axes(box, other.x, other.y)
    long_m, wide_m = half_extents(other, box.cos, box.sin)
    end_m, side_m = box.half_length_m + long_m - abs(ahead_m), box.half_width_m + wide_m - abs(left_m)
    if end_m < side_m:
        sign = math.copysign(1.0, ahead_m)
        return end_m, sign * box.cos, sign * box.sin
    sign = math.copysign(1.0, left_m)
    return side_m, -sign * box.sin, sign * box.cos


@inner
def boxes_overlap(first: Box, second: Box) -> bool:
    return _face_overlap(first, second)[0] > 0 and _face_overlap(second, first)[0] > 0


@inner
def overlap_m(first: Box, second: Box) -> float:
    """How far two boxes must move to part; negative if they are apart."""
    return min(_face_overlap(first, second)[0], _face_overlap(second, first)[0])


@inner
def _post_overlap(box: Box, post: Body) -> tuple[float, float, float]:
    ahead_m, left_m = in_box_axes(box, post.x, post.y)
    past_end_m = ahead_m - min(max(ahead_m, -box.half_length_m), box.half_length_m)
    past_side_m = left_m - min(max(left_m, -box.half_width_m), box.half_width_m)
    gap_m = math.sqrt(past_end_m**2 + past_side_m**2)
    if gap_m == 0:  # Its centre is inside the box.
        return _face_overlap(box, Box(post.x, post.y, box.cos, box.sin, post.width_m / 2, post.width_m / 2))
    ahead, left = past_end_m / gap_m, past_side_m / gap_m
    return post.width_m / 2 - gap_m, ahead * box.cos - left * box.sin, ahead * box.sin + left * box.cos


@inner
def touching(car: Body, other: Body) -> bool:
    if (car.x - other.x) ** 2 + (car.y - other.y) ** 2 > (car.reach_m + other.reach_m) ** 2:
        return False
    if is_round(other):
        return _post_overlap(box_of(car), other)[0] > 0
    return boxes_overlap(box_of(car), box_of(other))


@inner
def push_apart(car: Body, other: Body, frame_s: float) -> None:
    """Give two bodies that touch the impulses of an inelastic contact with friction."""
    box, other_box = box_of(car), box_of(other)
    if is_round(other):
        depth_m, nx, ny = _post_overlap(box, other)
        point = other.x - nx * other.width_m / 2, other.y - ny * other.width_m / 2, depth_m
        ends = point, (point[0], point[1], -1.0)
    else:
        (depth_m, nx, ny), theirs = _face_overlap(box, other_box), _face_overlap(other_box, box)
        if depth_m <= theirs[0]:
            ends = _edge_behind_face(box, other_box, nx, ny)
        else:
            ends = _edge_behind_face(other_box, box, theirs[1], theirs[2])
            nx, ny = -theirs[1], -theirs[2]
    first = second = 0.0, 0.0
    for _ in range(_PASSES):
        first = _resolve(car, other, ends[0], (nx, ny), first, frame_s)
        second = _resolve(car, other, ends[1], (nx, ny), second, frame_s)


@inner
def _edge_behind_face(
    box: Box, other: Box, nx: float, ny: float
) -> tuple[tuple[float, float, float], tuple[float, float, float]]:
    """The ends of the edge of `other` that faces `box`, cut to the width of that face, and their depths."""
    face_m, half_face_m = (
        (box.half_length_m, box.half_width_m)
        if abs(nx * box.cos + ny * box.sin) > 0.5
        else (box.half_width_m, box.half_length_m)
    )
    face = Box(box.x + nx * face_m, box.y + ny * face_m, nx, ny, 0.0, half_face_m)
    out_m, across_m = in_box_axes(face, other.x, other.y)
    cos, sin = other.cos * nx + other.sin * ny, other.sin * nx - other.cos * ny
    # In the face's axes: from the other's centre to the middle of that edge, and from there to its end.
    middle = (cos * other.half_length_m, sin * other.half_length_m)
    half = (-sin * other.half_width_m, cos * other.half_width_m)
    if abs(sin) > abs(cos):
        middle, half = half, middle
    sign = -math.copysign(1.0, middle[0])
    out_m, across_m = out_m + sign * middle[0], across_m + sign * middle[1]
    low_m, high_m = max(across_m - abs(half[1]), -half_face_m), min(across_m + abs(half[1]), half_face_m)
    slope = half[0] / half[1]
    low_depth_m, high_depth_m = -out_m - slope * (low_m - across_m), -out_m - slope * (high_m - across_m)
    return (
        (face.x - ny * low_m, face.y + nx * low_m, low_depth_m),
        (face.x - ny * high_m, face.y + nx * high_m, high_depth_m),
    )


@inner
def _resolve(
    car: Body, other: Body, point: tuple[float, float, float], normal: Pair, so_far: Pair, frame_s: float
) -> Pair:
    """Improve the impulses at one point, along the normal and across it, and return their totals."""
    if point[2] < 0:
        return so_far
    support = _impulse(car, other, point, normal, PUSH_OUT * point[2] / frame_s, -so_far[0], math.inf)
    most = _FRICTION * (so_far[0] + support)
    drag = _impulse(car, other, point, (-normal[1], normal[0]), 0.0, -most - so_far[1], most - so_far[1])
    return so_far[0] + support, so_far[1] + drag


@inner
def _impulse(
    car: Body,
    other: Body,
    point: tuple[float, float, float],
    direction: Pair,
    parting_m_s: float,
    least: float,
    most: float,
) -> float:
    """Apply the impulse, within limits, that makes the bodies part at that speed in that direction."""
    dx, dy = direction
    lever = (point[0] - car.x) * dy - (point[1] - car.y) * dx
    other_lever = (point[0] - other.x) * dy - (point[1] - other.y) * dx
    now_m_s = (other.vx - car.vx) * dx + (other.vy - car.vy) * dy
    now_m_s += other.yaw_rate * other_lever - car.yaw_rate * lever
    give = car.inverse_mass + lever**2 * car.inverse_yaw_inertia
    give += other.inverse_mass + other_lever**2 * other.inverse_yaw_inertia
    impulse: float = min(max((parting_m_s - now_m_s) / give, least), most)
    _kick(car, direction, lever, -impulse)
    _kick(other, direction, other_lever, impulse)
    return impulse


@inner
def _kick(body: Body, direction: Pair, lever: float, impulse: float) -> None:
    body.vx += direction[0] * impulse * body.inverse_mass
    body.vy += direction[1] * impulse * body.inverse_mass
    body.yaw_rate += lever * impulse * body.inverse_yaw_inertia
