"""A battle from above: the ground, each unit with its type, number, health and shield, and its target."""

from collections.abc import Sequence
from functools import lru_cache

import cv2
import numpy as np

from simdeck.envs.sc2.combat.kinds import KINDS
from simdeck.envs.sc2.smac.tables import Ground
from simdeck.kernels import Array

SIDE = 896
_BAND = 32  # Pixels of text above and below.
_SHIFT = 4  # OpenCV takes positions in sixteenths of a pixel.
_ARC_STEP_DEGREES = 30
_BLOCKED, _LOW, _HIGH, _TEXT = (22, 24, 30), (214, 208, 190), (240, 236, 222), (240, 240, 240)
_SIDES = (30, 100, 225), (215, 50, 40)
_HEALTH, _SHIELD, _HEALING = (70, 230, 90), (90, 210, 255), (20, 160, 60)
_FONT = cv2.FONT_HERSHEY_SIMPLEX

Colour = tuple[int, int, int]


def _polygon(corners: int, inner: float = 1.0, turn: float = 0.0) -> Array:
    """Its corners on a circle of radius 1, with the first upwards. With `inner`, it is a star."""
    angles = 2 * np.pi * (np.arange(2 * corners) / (2 * corners) + turn)
    return np.asarray(1j * np.exp(1j * angles) * np.tile([1, inner * np.cos(np.pi / corners)], corners))


_CROSS = np.outer([1, 1j, -1, -1j], [1 - 0.45j, 1 + 0.45j, 0.45 + 0.45j]).ravel()
_SHAPES = {
    "baneling": _polygon(8, inner=0.75),
    "colossus": _polygon(5),
    "hydralisk": 1.1 * _polygon(4),
    "marauder": 1.1 * _polygon(4, turn=1 / 8),
    "medivac": _CROSS,
    "spinecrawler": _polygon(6, inner=0.7),
    "stalker": _polygon(6),
    "zealot": 1.15 * _polygon(4),
    "zergling": 1.3 * _polygon(3),
}
_ROUND = _polygon(12)
_NAMES, _RADII = [*KINDS, "other"], [*(kind.radius for kind in KINDS.values()), 0.5]


def draw(shown: Array, agent_count: int, targets: Array, ground: Ground, caption: str) -> Array:
    """The agents are blue. A unit's number is that of its agent, or of the action that attacks it, less 6."""
    grids = np.asarray(ground.walkable, bool).tobytes(), np.asarray(ground.height, float).tobytes()
    board, middle, scale = _board(ground.walkable.shape, *grids)
    picture = board.copy()
    offsets = (shown["x"] + 1j * shown["y"] - middle) * scale
    places = offsets.conjugate() + complex(SIDE, len(picture)) / 2
    living = np.flatnonzero(shown["health"] > 0)
    for row in living[(targets[living] >= 0) & (shown["health"][targets[living]] > 0)]:
        colour = _HEALING if shown["heals"][row] else _SIDES[int(row >= agent_count)]
        start, end = _fixed(places[[row, targets[row]]]).tolist()
        cv2.line(picture, start, end, colour, 1, cv2.LINE_AA, _SHIFT)
    kinds = shown["kind"]
    for row in sorted(living.tolist(), key=lambda row: _NAMES[kinds[row]] in ("colossus", "medivac")):
        is_enemy, radius = row >= agent_count, 0.9 * _RADII[kinds[row]] * scale
        _put_shape(picture, kinds[row], places[row], 0.9 * radius, _SIDES[is_enemy])
        _put_text(
            picture, str(row - agent_count * is_enemy), places[row], min(radius / 27, 0.5), centred=True
        )
        _put_gauge(picture, places[row], radius, shown["health_share"][row], _HEALTH, 180)
        if shown["shield_max"][row]:
            _put_gauge(picture, places[row], radius, shown["shield_share"][row], _SHIELD, 0)
    own = int((living < agent_count).sum())
    _put_text(picture, f"{caption}   {own} against {len(living) - own}", complex(12, _BAND / 2), 0.6)
    _put_legend(picture, np.unique(kinds).tolist())
    return picture


@lru_cache(maxsize=4)
def _board(
    shape: tuple[int, ...], walkable_bytes: bytes, height_bytes: bytes
) -> tuple[Array, complex, float]:
    """The open ground, as large as fits. Also returns the point in its middle, and the pixels in a cell."""
    walkable = np.frombuffer(walkable_bytes, bool).reshape(shape)
    heights = np.frombuffer(height_bytes).reshape(shape)[:, ::-1]
    cells = np.argwhere(walkable)
    first, end = cells.min(0), cells.max(0) + 1
    scale, middle = (SIDE - 2 * _BAND) / (max(end - first) + 1), (first + end) / 2
    rows = 2 * (round(scale * (end[1] - first[1] + 1) / 2) + _BAND)
    is_high = heights > heights[walkable].min()
    colours = np.array([_BLOCKED, _LOW, _HIGH], np.uint8)[walkable * (1 + is_high)]
    to_pixels = [
        [0, scale, SIDE / 2 + (0.5 - middle[0]) * scale],
        [-scale, 0, rows / 2 + (middle[1] - 0.5) * scale],
    ]
    board = cv2.warpAffine(
        colours, np.array(to_pixels), (SIDE, rows), flags=cv2.INTER_NEAREST, borderValue=_BLOCKED
    )
    return board, complex(*middle), scale


def _fixed(points: Sequence[complex] | Array) -> Array:
    pairs = np.array(points, complex).view(float).reshape(-1, 2)
    return np.array(np.rint(pairs * 2**_SHIFT), np.int32)


def _put_shape(picture: Array, kind: int, place: complex, radius: float, colour: Colour) -> None:
    corners = [_fixed(place + radius * _SHAPES.get(_NAMES[kind], _ROUND).conjugate())]
    cv2.fillPoly(picture, corners, colour, cv2.LINE_AA, _SHIFT)
    cv2.polylines(picture, corners, True, _BLOCKED, 1, cv2.LINE_AA, _SHIFT)


def _put_gauge(
    picture: Array, middle: complex, radius: float, share: float, colour: Colour, turn: int
) -> None:
    """Half a ring on the unit's rim. A bar above it would cover its neighbour in a crowd."""
    centre, axes = _fixed([middle, complex(radius, radius)]).tolist()
    degrees = round(180 * float(share))
    for start, end, paint in ((degrees, 180, _BLOCKED), (0, degrees, colour)):
        if start < end:
            arc = cv2.ellipse2Poly(centre, axes, turn, start, end, _ARC_STEP_DEGREES)
            cv2.polylines(picture, [np.asarray(arc)], False, paint, 2, cv2.LINE_AA, _SHIFT)


def _put_text(picture: Array, text: str, place: complex, size: float, centred: bool = False) -> int:
    """Returns its width."""
    (width, height), _ = cv2.getTextSize(text, _FONT, size, 1)
    corner = round(place.real - centred * width / 2), round(place.imag + height / 2)
    cv2.putText(picture, text, corner, _FONT, size, _TEXT, 1, cv2.LINE_AA)
    return width


def _put_legend(picture: Array, kinds: list[int]) -> None:
    place = complex(20, len(picture) - _BAND / 2)
    for kind in kinds:
        _put_shape(picture, kind, place, 8, _LOW)
        place += 34 + _put_text(picture, _NAMES[kind], place + 14, 0.5)
