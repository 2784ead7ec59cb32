"""The picture that the driving task renders: the roads, the route, the next signal and the road users."""

from typing import Any

import numpy as np

from simdeck.driving import road_users
from simdeck.driving.drawing.picture import (
    ASPHALT,
    GREEN,
    RED,
    WHITE,
    YELLOW,
    Image,
    Layer,
    Painter,
    stop_bars,
)
from simdeck.driving.physics import bodies
from simdeck.driving.roads.polyline import index_at
from simdeck.driving.task.birds_eye import BROKEN_LINE, LINES, ROAD, RoadMap
from simdeck.driving.task.views import Views
from simdeck.driving.world import CONTROLLED, DRIVING, SCRIPTED
from simdeck.kernels import Array, new_table

_ROUTE, _GREY = (96, 96, 140), (150, 150, 150)
_SIGNAL_COLOURS = (None, GREEN, YELLOW, RED, RED)
_ROUTE_POINTS = 70
_KINDS = {
    road_users.ABSENT: bodies.ABSENT,
    road_users.CAR: bodies.CAR,
    road_users.WALKER: bodies.WALKER,
    road_users.CYCLIST: bodies.CYCLIST,
    road_users.OBSTACLE: bodies.BARRIER,
}


class TaskPainter:
    """Draws one env's episodes, with the ego in the middle."""

    def __init__(self) -> None:
        self._painter: Painter | None = None
        self._roads: RoadMap | None = None
        self._step = 0

    def picture(self, views: Views, roads: RoadMap, world: int, step: int, crashed: bool) -> Image:
        """A step that is earlier than the last one drawn begins a new trail."""
        if self._painter is None or roads is not self._roads or step < self._step:
            self._painter, self._roads = Painter(_road_layers(roads.strips)), roads
        self._step = step
        users = np.roll(views.users[world], -views.ego)
        shown = new_table(bodies.Body, len(users), kind=[_KINDS[kind] for kind in users["kind"].tolist()])
        shown["shown_x"], shown["shown_y"] = users["position"].real, users["position"].imag
        shown["shown_forward_x"], shown["shown_forward_y"] = users["direction"].real, users["direction"].imag
        shown["length_m"], shown["width_m"] = 2 * users["half_length_m"], 2 * users["half_width_m"]
        roles = np.where(users["is_scripted"], SCRIPTED, DRIVING).astype(np.int32)
        roles[0] = CONTROLLED
        return self._painter.picture(
            shown, roles, crashed, _route_layers(views.progress[world], views.points[world])
        )


def _road_layers(strips: Any) -> list[Layer]:
    lanes, lines = strips[strips["channel"] == ROAD], strips[strips["channel"] == LINES]
    ends, is_broken = _xy(np.column_stack([lines["start"], lines["end"]])), lines["value"] == BROKEN_LINE
    asphalt = _quads(lanes["start"], lanes["end"], lanes["half_width_m"])
    return [(asphalt, ASPHALT), (ends[is_broken], _GREY), (ends[~is_broken], WHITE)]


def _route_layers(progress: Any, points: Any) -> list[Layer]:
    route = points[progress["first_point"] :][: progress["point_count"]]
    ahead = (route["x"] + 1j * route["y"])[progress["index"] :][:_ROUTE_POINTS]
    layers: list[Layer] = [(_quads(ahead[:-1], ahead[1:], 0.6), _ROUTE)]
    if colour := _SIGNAL_COLOURS[progress["signal"]]:
        layers.append((stop_bars(route[index_at(route, progress["stop_line_m"]) :][:1]), colour))
    return layers


def _quads(starts: Array, ends: Array, half_width_m: Any) -> Array:
    """Rectangles along segments, each a little longer, so that a bend has no gaps."""
    way = (ends - starts) / np.abs(ends - starts)
    starts, ends, left = starts - 0.2 * way, ends + 0.2 * way, 1j * way * half_width_m
    return _xy(np.column_stack([starts + left, ends + left, ends - left, starts - left]))


def _xy(points: Array) -> Array:
    return np.stack([points.real, points.imag], axis=-1)
