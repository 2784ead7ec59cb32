"""Draws the top-down observation, with the ego in the middle and heading up.

Each pixel is the mean of four samples, which smooths the edges.
"""

import math

import numpy as np

from simdeck.envs.metadrive.macro.scene import PAST_TRAFFIC, Scene
from simdeck.envs.metadrive.maps.network import Row, Table, point_on
from simdeck.envs.metadrive.traffic.tracking import EGO
from simdeck.kernels import inner, kernel

SIZE_PX, RANGE_M, CHANNELS = 200, 50.0, 5
_ROAD, _TRAIL, _TRAFFIC = 0, 1, 2
_ROUTE_GREY, _LINE_GREY, _TRAFFIC_GREY = 128, 70, 176
_SAMPLES = 2 * SIZE_PX
_SAMPLES_PER_M, _MIDDLE = _SAMPLES / (2 * RANGE_M), (_SAMPLES - 1) / 2
_CORNER_M = math.sqrt(2) * RANGE_M
_ARC_STEP_RAD = 0.1

Point = tuple[float, float]
Camera = tuple[float, float, float, float]
"""The ego's x and y, and the cosine and sine of its heading."""


@kernel(allocates=True)
def draw_topdown(scene: Scene, levels: Table, image: Table) -> None:
    """Draw the road, the past positions, and the traffic now and as it was seen one and two steps ago.

    Args:
        levels: The pixel value for each grey from 0 to 255.
    """
    image.reshape(-1)[:] = 0
    camera, snapshots = _camera(scene.cars[EGO]), scene.progress[0].snapshots
    samples = np.zeros((_SAMPLES, _SAMPLES), np.uint8)
    for road in scene.route:
        _fill_road(samples, camera, scene.roads[road], scene.lanes)
    for segment in scene.segments:
        if abs(segment[0, 0] - camera[0]) + abs(segment[0, 1] - camera[1]) < 2 * RANGE_M + 10:
            start = _on_screen(camera, segment[0, 0], segment[0, 1])
            _draw_line(samples, start, _on_screen(camera, segment[1, 0], segment[1, 1]))
    _average(samples, levels, image)

    for position in scene.trail[:snapshots]:
        x, y = _on_screen(camera, position[0], position[1])
        column, row = math.floor(x + 0.5) // 2, math.floor(y + 0.5) // 2
        if 0 <= column < SIZE_PX and 0 <= row < SIZE_PX:
            image[row, column, _TRAIL] = levels[255]
    for age in range(PAST_TRAFFIC):
        poses = scene.history[(snapshots - 1 - age) % PAST_TRAFFIC]
        then = _camera(poses[EGO])
        for number in range(EGO + 1, len(poses)):
            if not poses[number].gone:
                _draw_car(image, _TRAFFIC + age, levels, then, poses[number], scene.cars[number])


@inner
def _camera(ego: Row) -> Camera:
    return ego.x, ego.y, math.cos(ego.heading), math.sin(ego.heading)


@inner
def _on_screen(camera: Camera, x: float, y: float) -> Point:
    """The column and row of a place, in samples."""
    dx, dy = (x - camera[0]) * _SAMPLES_PER_M, (y - camera[1]) * _SAMPLES_PER_M
    return _MIDDLE + dx * camera[3] - dy * camera[2], _MIDDLE - dx * camera[2] - dy * camera[3]


@inner
def _fill_road(samples: Table, camera: Camera, road: Row, lanes: Table) -> None:
    leftmost, rightmost = lanes[road.first_lane], lanes[road.first_lane + road.lane_count - 1]
    count = road.lane_count
    if leftmost.curvature == 0 and leftmost.length_m - rightmost.length_m > 1:  # A ramp's lane.
        _fill_lanes(samples, camera, rightmost, 1)
        count -= 1
    _fill_lanes(samples, camera, leftmost, count)


@inner
def _fill_lanes(samples: Table, camera: Camera, lane: Row, count: int) -> None:
    left_m, right_m = -lane.width_m / 2, (count - 0.5) * lane.width_m
    if math.hypot(lane.x - camera[0], lane.y - camera[1]) > _CORNER_M + lane.length_m + right_m:
        return
    pieces = 1 + int(abs(lane.curvature) * lane.length_m / _ARC_STEP_RAD)
    left, right = _lane_point(camera, lane, 0.0, left_m), _lane_point(camera, lane, 0.0, right_m)
    for piece in range(pieces):
        along_m = (piece + 1) * lane.length_m / pieces
        far_left, far_right = (
            _lane_point(camera, lane, along_m, left_m),
            _lane_point(camera, lane, along_m, right_m),
        )
        _fill_convex(samples, (left, far_left, far_right, right))
        left, right = far_left, far_right


@inner
def _lane_point(camera: Camera, lane: Row, along_m: float, right_m: float) -> Point:
    x, y = point_on(lane, along_m, right_m)
    return _on_screen(camera, x, y)


@inner
def _fill_convex(samples: Table, corners: tuple[Point, Point, Point, Point]) -> None:
    top = min(corners[0][1], corners[1][1], corners[2][1], corners[3][1])
    bottom = max(corners[0][1], corners[1][1], corners[2][1], corners[3][1])
    for row in range(max(math.floor(top + 0.5), 0), min(math.floor(bottom + 0.5) + 1, _SAMPLES)):
        y, left, right = min(max(row, top), bottom), math.inf, -math.inf
        for edge in range(4):
            (x0, y0), (x1, y1) = corners[edge], corners[(edge + 1) % 4]
            if y0 != y1 and min(y0, y1) <= y <= max(y0, y1):
                x = x0 + (y - y0) * (x1 - x0) / (y1 - y0)
                left, right = min(left, x), max(right, x)
        if left <= right and right > 0:
            samples[row, max(math.floor(left + 0.5), 0) : math.floor(right + 0.5) + 1] = _ROUTE_GREY


@inner
def _draw_line(samples: Table, start: Point, end: Point) -> None:
    """A smooth line, one sample wide."""
    steep = abs(end[1] - start[1]) > abs(end[0] - start[0])
    (u0, v0), (u1, v1) = ((start[1], start[0]), (end[1], end[0])) if steep else (start, end)
    if u0 == u1 or max(v0, v1) < -2 or min(v0, v1) > _SAMPLES + 1:
        return
    slope = (v1 - v0) / (u1 - u0)
    for u in range(max(math.floor(min(u0, u1) + 0.5), 0), min(math.floor(max(u0, u1) + 0.5) + 1, _SAMPLES)):
        middle = v0 + (u - u0) * slope
        nearest = math.floor(middle + 0.5)
        for v in range(max(nearest - 1, 0), min(nearest + 2, _SAMPLES)):
            row, column = (u, v) if steep else (v, u)
            cover = min(max(1.14 - 0.92 * abs(v - middle), 0.0), 0.91)  # The profile of OpenCV's lines.
            grey = float(samples[row, column])
            samples[row, column] = int(grey + cover * (_LINE_GREY - grey) + 0.5)


@inner
def _average(samples: Table, levels: Table, image: Table) -> None:
    for row in range(SIZE_PX):
        upper, lower = samples[2 * row], samples[2 * row + 1]
        for column in range(SIZE_PX):
            total = upper[2 * column] + upper[2 * column + 1] + lower[2 * column] + lower[2 * column + 1]
            if total:
                image[row, column, _ROAD] = levels[(int(total) + 2) // 4]


@inner
def _draw_car(image: Table, channel: int, levels: Table, camera: Camera, pose: Row, car: Row) -> None:
    x, y = _on_screen(camera, pose.x, pose.y)
    # Samples that the outline passes through count, so a car is half a sample larger all round.
    half_length, half_width = (car.length_m * _SAMPLES_PER_M + 1) / 2, (car.width_m * _SAMPLES_PER_M + 1) / 2
    if max(abs(x - _MIDDLE), abs(y - _MIDDLE)) > _MIDDLE + half_length + half_width:
        return
    cos, sin = math.cos(pose.heading), math.sin(pose.heading)
    ahead_x, ahead_y = cos * camera[3] - sin * camera[2], -cos * camera[2] - sin * camera[3]
    reach_x = abs(ahead_x) * half_length + abs(ahead_y) * half_width
    reach_y = abs(ahead_y) * half_length + abs(ahead_x) * half_width
    for row in range(max(int(y - reach_y) // 2, 0), min(int(y + reach_y) // 2 + 1, SIZE_PX)):
        for column in range(max(int(x - reach_x) // 2, 0), min(int(x + reach_x) // 2 + 1, SIZE_PX)):
            inside = 0
            for sample in range(4):
                dx, dy = 2 * column + sample % 2 - x, 2 * row + sample // 2 - y
                along, across = dx * ahead_x + dy * ahead_y, dx * ahead_y - dy * ahead_x
                inside += abs(along) <= half_length and abs(across) <= half_width
            image[row, column, channel] = max(
                image[row, column, channel], levels[_TRAFFIC_GREY * inside // 4]
            )
