"""A colour picture of a map and its cars from above."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from simdeck.envs.metadrive.maps.markings import Markings, Points, road_outlines
from simdeck.envs.metadrive.maps.network import Line, Network, Table
from simdeck.envs.metadrive.traffic.tracking import EGO, PARKED

Image = NDArray[np.uint8]

RENDER_SIZE_PX, RANGE_M = 512, 50.0
_MARGIN_M = 4.0
_SHIFT = 4  # OpenCV takes coordinates in fixed point.
_CORNERS = np.array([1 + 1j, 1 - 1j, -1 - 1j, -1 + 1j]) / 2

_GRASS, _ASPHALT, _ROUTE = (58, 84, 56), (66, 68, 74), (92, 96, 106)
_WHITE, _YELLOW = (232, 232, 232), (250, 200, 40)
_EGO, _TRAFFIC, _OBSTACLE = (70, 220, 110), (100, 200, 255), (250, 120, 50)


class _Camera:
    """Turns places, as complex numbers, into fixed-point pixels."""

    def __init__(self, place: complex, heading: float, range_m: float) -> None:
        self._place, self._range_m = place, range_m
        self._turn = 1j * complex(math.cos(heading), -math.sin(heading))
        self._turn *= (RENDER_SIZE_PX << _SHIFT) / (2 * range_m)
        self._centre = ((RENDER_SIZE_PX - 1) << _SHIFT) / 2 * (1 + 1j)

    def sees(self, places: NDArray[Any], reach_m: Any) -> NDArray[np.bool_]:
        visible: NDArray[np.bool_] = np.abs(places - self._place) < math.sqrt(2) * self._range_m + reach_m
        return visible

    def pixels(self, places: NDArray[Any]) -> Any:
        on_screen = np.conj((places - self._place) * self._turn) + self._centre
        return np.rint(on_screen.view(np.float64)).astype(np.int32).reshape(*places.shape, 2)


class _Areas:
    """Polygons, with circles around them to tell quickly which are in sight."""

    def __init__(self, outlines: Sequence[Points]) -> None:
        self._outlines = [_places(outline) for outline in outlines]
        self._centres = np.array([outline.mean() for outline in self._outlines])
        self._radii_m = np.array([np.abs(outline - outline.mean()).max() for outline in self._outlines])

    def fill(self, image: Image, camera: _Camera, colour: Any) -> None:
        for number in np.flatnonzero(camera.sees(self._centres, self._radii_m)):
            cv2.fillPoly(image, [camera.pixels(self._outlines[number])], colour, cv2.LINE_AA, _SHIFT)


class TopDownView:
    """Draws scenes on one map."""

    def __init__(self, network: Network, markings: Markings) -> None:
        self._route = _Areas(road_outlines(network, network.route.tolist()))
        self._all_roads = _Areas(road_outlines(network, list(range(len(network.roads)))))
        self._segments, self._kinds = _places(markings.segments), markings.kinds
        self._grass = np.full((RENDER_SIZE_PX, RENDER_SIZE_PX, 3), _GRASS, np.uint8)

    def remember(self, cars: Table) -> None:
        """Set what `picture` shows: a table of cars and obstacles, with the ego first."""
        self._cars = cars

    def picture(self) -> Image:
        """With the ego in the middle and heading up, and its route in a lighter grey."""
        ego = self._cars[EGO]
        camera = _Camera(complex(ego["x"], ego["y"]), ego["heading"], RANGE_M)
        return self._draw(camera, _ROUTE, self._cars, np.arange(len(self._cars)) == EGO)

    def overview(self, cars: Table, are_agents: NDArray[np.bool_]) -> Image:
        """The whole map, with north up."""
        xs, ys = self._segments.real, self._segments.imag
        middle = complex(xs.min() + xs.max(), ys.min() + ys.max()) / 2
        camera = _Camera(middle, math.pi / 2, max(np.ptp(xs), np.ptp(ys)) / 2 + _MARGIN_M)
        return self._draw(camera, _ASPHALT, cars, are_agents)

    def _draw(self, camera: _Camera, route_colour: Any, cars: Table, are_agents: NDArray[np.bool_]) -> Image:
        image = self._grass.copy()
        self._all_roads.fill(image, camera, _ASPHALT)
        self._route.fill(image, camera, route_colour)
        for yellow, colour in ((False, _WHITE), (True, _YELLOW)):
            _draw_lines(image, camera, self._segments[(self._kinds == Line.YELLOW) == yellow], colour)
        others = cars[~are_agents]
        parked = others["wake_road"] == PARKED
        for group, colour in (
            (others[parked], _OBSTACLE),
            (others[~parked], _TRAFFIC),
            (cars[are_agents], _EGO),
        ):
            for box in _boxes(group, camera):
                cv2.fillConvexPoly(image, box, colour, cv2.LINE_AA, _SHIFT)
        return image


def _places(points: Points) -> NDArray[Any]:
    return points[..., 0] + 1j * points[..., 1]


def _draw_lines(image: Image, camera: _Camera, segments: NDArray[Any], colour: Any) -> None:
    visible = segments[camera.sees(segments[:, 0], reach_m=5.0)]
    cv2.polylines(image, camera.pixels(visible), False, colour, 1, cv2.LINE_AA, _SHIFT)


def _boxes(cars: Table, camera: _Camera) -> Iterable[Any]:
    centres = cars["x"] + 1j * cars["y"]
    corners = np.outer(cars["length_m"], _CORNERS.real) + 1j * np.outer(cars["width_m"], _CORNERS.imag)
    outlines = centres[:, None] + corners * np.exp(1j * cars["heading"])[:, None]
    boxes: Iterable[Any] = camera.pixels(outlines[camera.sees(centres, cars["length_m"])])
    return boxes
