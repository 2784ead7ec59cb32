"""Top-down pictures with the ego's heading up: the five-channel observation, and one in colour."""

import math
from collections import deque
from collections.abc import Iterable, Sequence
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from simdeck.envs.metadrive.maps.markings import Markings, Points, road_outlines
from simdeck.envs.metadrive.maps.network import Line, Network, Table
from simdeck.envs.metadrive.traffic.tracking import EGO, PARKED

Image = NDArray[np.uint8]

SIZE_PX, RANGE_M, CHANNELS = 200, 50.0, 5
RENDER_SIZE_PX = 512
_PAST_POSITIONS, _PAST_TRAFFIC = 10, 3
_ROUTE_GREY, _LINE_GREY, _TRAFFIC_GREY = 128, 70, 176
_FINE_PX = 2 * SIZE_PX  # Drawn at this size and halved, for smooth edges.
_SHIFT = 4  # OpenCV takes coordinates in fixed point.
_CORNERS = np.array([1 + 1j, 1 - 1j, -1 - 1j, -1 + 1j]) / 2

_GRASS, _ASPHALT, _ROUTE = (58, 84, 56), (66, 68, 74), (92, 96, 106)
_WHITE, _YELLOW = (232, 232, 232), (250, 200, 40)
_EGO, _TRAFFIC, _OBSTACLE = (70, 220, 110), (100, 200, 255), (250, 120, 50)


class _Camera:
    """Turns places, as complex numbers, into fixed-point pixels."""

    def __init__(self, ego: Any, size_px: int) -> None:
        self._place = complex(ego["x"], ego["y"])
        self._turn = 1j * complex(math.cos(ego["heading"]), -math.sin(ego["heading"]))
        self._turn *= (size_px << _SHIFT) / (2 * RANGE_M)
        self._centre = ((size_px - 1) << _SHIFT) / 2 * (1 + 1j)

    def sees(self, places: NDArray[Any], reach_m: Any) -> NDArray[np.bool_]:
        visible: NDArray[np.bool_] = np.abs(places - self._place) < math.sqrt(2) * RANGE_M + reach_m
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

    def fill(self, image: Image, camera: _Camera, colour: Any, line_type: int = cv2.LINE_8) -> None:
        for number in np.flatnonzero(camera.sees(self._centres, self._radii_m)):
            cv2.fillPoly(image, [camera.pixels(self._outlines[number])], colour, line_type, _SHIFT)


class TopDownView:
    def __init__(self, network: Network, markings: Markings) -> None:
        self._network = network
        self._route = _Areas(road_outlines(network, network.route))
        self._all_roads: _Areas | None = None
        self._segments, self._kinds = _places(markings.segments), markings.kinds
        self._moments: deque[Table] = deque(maxlen=_PAST_TRAFFIC)
        self._traffic_images: deque[Image | None] = deque(maxlen=_PAST_TRAFFIC)
        self._trail: deque[complex] = deque(maxlen=_PAST_POSITIONS)
        self._canvas = np.zeros((_FINE_PX, _FINE_PX), np.uint8)

    def remember(self, cars: Table) -> None:
        """Note the end of a step. It is drawn only if an observation comes to need it."""
        self._moments.appendleft(cars.copy())
        self._traffic_images.appendleft(None)
        self._trail.appendleft(complex(cars["x"][EGO], cars["y"][EGO]))

    def observation(self) -> Image:
        """Road, past positions, and the traffic now and one and two steps ago, as it was seen then."""
        for age, cars in enumerate(self._moments):
            if self._traffic_images[age] is None:
                self._traffic_images[age] = self._traffic_channel(cars)
        camera = _Camera(self._moments[0][EGO], _FINE_PX)
        channels: list[Any] = [self._road_channel(camera), self._trail_channel(camera), *self._traffic_images]
        return np.asarray(cv2.merge(channels))

    def picture(self) -> Image:
        cars = self._moments[0]
        camera = _Camera(cars[EGO], RENDER_SIZE_PX)
        image = np.full((RENDER_SIZE_PX, RENDER_SIZE_PX, 3), _GRASS, np.uint8)
        if self._all_roads is None:
            self._all_roads = _Areas(road_outlines(self._network, list(range(len(self._network.roads)))))
        self._all_roads.fill(image, camera, _ASPHALT, cv2.LINE_AA)
        self._route.fill(image, camera, _ROUTE, cv2.LINE_AA)
        for yellow, colour in ((False, _WHITE), (True, _YELLOW)):
            _draw_lines(image, camera, self._segments[(self._kinds == Line.YELLOW) == yellow], colour)
        others = cars[EGO + 1 :]
        parked = others["wake_road"] == PARKED
        for group, colour in ((others[parked], _OBSTACLE), (others[~parked], _TRAFFIC), (cars[:1], _EGO)):
            for box in _boxes(group, camera):
                cv2.fillConvexPoly(image, box, colour, cv2.LINE_AA, _SHIFT)
        return image

    def _road_channel(self, camera: _Camera) -> Any:
        self._canvas.fill(0)
        self._route.fill(self._canvas, camera, _ROUTE_GREY)
        _draw_lines(self._canvas, camera, self._segments, _LINE_GREY)
        return self._halved_canvas()

    def _trail_channel(self, camera: _Camera) -> Image:
        image = np.zeros((SIZE_PX, SIZE_PX), np.uint8)
        half_px = 1 << (_SHIFT - 1)
        for column, row in ((camera.pixels(np.array(self._trail)) + half_px) >> (_SHIFT + 1)).tolist():
            if 0 <= column < SIZE_PX and 0 <= row < SIZE_PX:
                image[row, column] = 255
        return image

    def _traffic_channel(self, cars: Table) -> Any:
        self._canvas.fill(0)
        for box in _boxes(cars[EGO + 1 :], _Camera(cars[EGO], _FINE_PX)):
            cv2.fillConvexPoly(self._canvas, box, _TRAFFIC_GREY, cv2.LINE_8, _SHIFT)
        return self._halved_canvas()

    def _halved_canvas(self) -> Any:
        return cv2.resize(self._canvas, (SIZE_PX, SIZE_PX), interpolation=cv2.INTER_AREA)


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
