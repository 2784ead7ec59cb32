"""Draws the top-down observation, with the ego in the middle and heading up.

Each pixel is the mean of four samples, which smooths the edges.
"""

import math

import numpy as np

from simdeck.driving.drawing.raster import Camera, draw_segments, fill_quads, on_screen
from simdeck.driving.physics.bodies import ABSENT, Body
from simdeck.driving.world import EGO
from simdeck.envs.metadrive.macro.episode import PAST_TRAFFIC, MacroEpisode, Pose
from simdeck.kernels import Array, inner, kernel

SIZE_PX, RANGE_M, CHANNELS = 200, 50.0, 5
_ROAD, _TRAIL, _TRAFFIC = 0, 1, 2
_ROUTE_GREY, _LINE_GREY, _TRAFFIC_GREY = 128, 70, 176
_SAMPLES = 2 * SIZE_PX
_SAMPLES_PER_M, _MIDDLE = _SAMPLES / (2 * RANGE_M), (_SAMPLES - 1) / 2


@kernel(allocates=True)
def draw_topdown(episode: MacroEpisode, levels: Array, image: Array) -> None:
    """Draw the road, the past positions, and the traffic now and as it was seen one and two steps ago.

    Args:
        levels: The pixel value for each grey from 0 to 255.
    """
    image.reshape(-1)[:] = 0
    bodies, snapshots = episode.world.bodies, episode.progress[0].snapshots
    camera, samples = _camera(bodies[EGO]), np.zeros((_SAMPLES, _SAMPLES), np.uint8)
    fill_quads(samples, camera, episode.map.route_quads, _ROUTE_GREY)
    draw_segments(samples, camera, episode.map.segments, _LINE_GREY)
    _average(samples, levels, image)

    for position in episode.trail[:snapshots]:
        x, y = on_screen(camera, position[0], position[1])
        column, row = math.floor(x + 0.5) // 2, math.floor(y + 0.5) // 2
        if 0 <= column < SIZE_PX and 0 <= row < SIZE_PX:
            image[row, column, _TRAIL] = levels[255]
    for age in range(PAST_TRAFFIC):
        poses = episode.history[(snapshots - 1 - age) % PAST_TRAFFIC]
        for number in range(EGO + 1, len(poses)):
            if poses[number].kind != ABSENT:
                _draw_car(
                    image[:, :, _TRAFFIC + age], levels, _camera(poses[EGO]), poses[number], bodies[number]
                )


@inner
def _camera(ego: Pose) -> Camera:
    return Camera(
        ego.shown_x, ego.shown_y, ego.shown_forward_x, ego.shown_forward_y, _SAMPLES_PER_M, _MIDDLE, _MIDDLE
    )


@inner
def _average(samples: Array, levels: Array, image: Array) -> None:
    """Make each pixel of the road's channel the mean of its four samples."""
    for row in range(SIZE_PX):
        upper, lower = samples[2 * row], samples[2 * row + 1]
        for column in range(SIZE_PX):
            total = upper[2 * column] + upper[2 * column + 1] + lower[2 * column] + lower[2 * column + 1]
            if total:
                image[row, column, _ROAD] = levels[(int(total) + 2) // 4]


@inner
def _draw_car(plane: Array, levels: Array, camera: Camera, pose: Pose, body: Body) -> None:
    """Draw a body as it stood. DI-drive draws a cone or a barrier twice as thick, to fill a pixel."""
    x, y = on_screen(camera, pose.shown_x, pose.shown_y)
    length_m = body.length_m * (2 if body.length_m < 0.5 else 1)
    width_m = body.width_m * (2 if body.width_m < 0.5 else 1)
    # Samples that the outline passes through count, so a car is half a sample larger all round.
    half_length, half_width = (length_m * _SAMPLES_PER_M + 1) / 2, (width_m * _SAMPLES_PER_M + 1) / 2
    if max(abs(x - _MIDDLE), abs(y - _MIDDLE)) > _MIDDLE + half_length + half_width:
        return
    cos, sin = pose.shown_forward_x, pose.shown_forward_y
    ahead_x, ahead_y = cos * camera.sin - sin * camera.cos, -cos * camera.cos - sin * camera.sin
    reach_x = abs(ahead_x) * half_length + abs(ahead_y) * half_width
    reach_y = abs(ahead_y) * half_length + abs(ahead_x) * half_width
    for row in range(max(int(y - reach_y) // 2, 0), min(int(y + reach_y) // 2 + 1, SIZE_PX)):
        for column in range(max(int(x - reach_x) // 2, 0), min(int(x + reach_x) // 2 + 1, SIZE_PX)):
            inside = 0
            for sample in range(4):
                dx, dy = 2 * column + sample % 2 - x, 2 * row + sample // 2 - y
                along, across = dx * ahead_x + dy * ahead_y, dx * ahead_y - dy * ahead_x
                inside += abs(along) <= half_length and abs(across) <= half_width
            plane[row, column] = max(plane[row, column], levels[_TRAFFIC_GREY * inside // 4])
