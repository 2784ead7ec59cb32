"""Draws what agents observe beside the env's own picture, for videos."""

import math
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any

import numpy as np
from gymnasium import Space, spaces
from numpy.typing import NDArray

from simdeck.core.images import is_channels_first
from simdeck.core.spaces import Tree, leaf_spaces
from simdeck.core.step import Agent, Spaces
from simdeck.core.video import require_frame

Picture = NDArray[np.uint8]

MOST_AGENTS, MOST_TILES, MOST_BARS = 4, 9, 300
_LEAST_HEIGHT = 300
_LEAST_IMAGE_SIDE = 16
_NEARLY_BLACK = 16
_CAPTION_HEIGHT, _GAP = 16, 4
_BACKGROUND, _BAR, _TEXT = (32, 32, 36), (90, 160, 240), (220, 220, 220)


class AgentView:
    """Adds a panel for each of the first few agents to the right of a frame.

    A panel has a tile for each RGB image in the observation, a grey tile for each channel of any other image,
    and one tile with a bar for each remaining number. Values are scaled by their space's bounds.
    """

    def __init__(self, observation_spaces: Spaces) -> None:
        self._spaces = dict(islice(observation_spaces.items(), MOST_AGENTS))
        self._trees = {agent: Tree(space) for agent, space in self._spaces.items()}

    def beside(self, scene: Any, latest: Mapping[Agent, Any]) -> Picture:
        """The scene, enlarged if it is small, with each agent's latest observation beside it."""
        require_frame(scene)
        scene = np.kron(scene, np.ones((zoom := math.ceil(_LEAST_HEIGHT / len(scene)), zoom, 1), np.uint8))
        rows = math.ceil(math.sqrt(len(self._spaces)))
        side = len(scene) // rows
        panels = np.full((len(scene), side * math.ceil(len(self._spaces) / rows), 3), _BACKGROUND, np.uint8)
        for index, agent in enumerate(self._spaces):
            left, top = (side * each for each in divmod(index, rows))
            if agent in latest:
                tiles = self._tiles(agent, latest[agent])
                panels[top : top + side, left : left + side] = _panel(tiles, side, str(agent))
        return np.hstack([scene, panels])

    def _tiles(self, agent: Agent, observation: Any) -> list[tuple[str, Picture]]:
        tiles: list[tuple[str, Picture]] = []
        numbers = []
        values = self._trees[agent].flatten(observation)
        for (path, space), value in zip(leaf_spaces(self._spaces[agent]), values, strict=True):
            name = str(path[-1]) if path else ""
            if _is_image(space):
                pictures = islice(_pictures(space, value), max(0, MOST_TILES - len(tiles)))
                tiles += [(name, picture) for picture in pictures]
            elif isinstance(space, spaces.Box | spaces.Discrete | spaces.MultiDiscrete | spaces.MultiBinary):
                numbers.append(_shares(space, value).ravel()[:MOST_BARS])
        if numbers and (shares := np.concatenate(numbers)[:MOST_BARS]).size:
            tiles[MOST_TILES - 1 :] = [("", _bars(shares))]
        return tiles


def _is_image(space: Space[Any]) -> bool:
    if not isinstance(space, spaces.Box) or not 2 <= len(space.shape) <= 4:
        return False
    return sorted(space.shape)[-2] >= _LEAST_IMAGE_SIDE


def _pictures(space: Any, value: Any) -> Iterator[Picture]:
    """An image as RGB, or else its channels in grey. Of four axes, the first is a stack of images."""
    levels = np.rint(255 * _shares(space, value)).astype(np.uint8)
    if is_channels_first(space) or (levels.ndim == 3 and len(levels) < _LEAST_IMAGE_SIDE):
        levels = np.moveaxis(levels, 0, -1)
    for image in levels if levels.ndim == 4 else [np.atleast_3d(levels)]:
        if image.shape[2] == 3:
            yield image
        else:
            for channel in np.moveaxis(image, -1, 0):
                # A layer of flags or categories uses only its lowest few values.
                gain = 255 // brightest if 0 < (brightest := int(channel.max())) < _NEARLY_BLACK else 1
                yield np.dstack([channel * np.uint8(gain)] * 3)


def _shares(space: Any, value: Any) -> NDArray[np.float64]:
    """Values from 0 to 1. Those without bounds are squashed, with 0 in the middle."""
    value = np.asarray(value, np.float64)
    if isinstance(space, spaces.Box):
        low, high = space.low.astype(np.float64), space.high.astype(np.float64)
    elif isinstance(space, spaces.MultiBinary):
        low, high = np.zeros(()), np.ones(())
    else:
        low, high = (
            space.start,
            space.start + (space.n if isinstance(space, spaces.Discrete) else space.nvec) - 1,
        )
    with np.errstate(all="ignore"):
        bounded = (value - low) / (high - low)
        shares = np.where(high - low < 1e6, bounded, 0.5 + np.arctan(value) / np.pi)
    return np.asarray(np.clip(np.nan_to_num(shares), 0, 1))


def _bars(shares: NDArray[np.float64]) -> Picture:
    width = max(1, MOST_BARS // len(shares))
    heights = np.repeat(shares, width)
    if width > 3:
        heights[::width] = -1  # A gap between bars.
    filled = np.linspace(1, 0, 2 * len(heights) // 3)[:, None] <= heights
    return np.where(filled[..., None], _BAR, 0).astype(np.uint8)


def _panel(tiles: list[tuple[str, Picture]], side: int, title: str) -> Picture:
    import cv2

    panel = np.full((side, side, 3), _BACKGROUND, np.uint8)
    across = math.ceil(math.sqrt(len(tiles))) or 1
    room = (side - _CAPTION_HEIGHT) // across
    for index, (name, tile) in enumerate(tiles):
        scale = (room - _GAP) / max(tile.shape[:2])
        size = [max(1, round(scale * length)) for length in tile.shape[1::-1]]
        fitted = cv2.resize(tile, size, interpolation=cv2.INTER_NEAREST if scale >= 1 else cv2.INTER_AREA)
        _write(fitted, name, 2)
        top, left = _CAPTION_HEIGHT + room * (index // across), _GAP + room * (index % across)
        panel[top : top + size[1], left : left + size[0]] = fitted
    _write(panel, title, _GAP)
    return panel


def _write(picture: Any, text: str, left: int) -> None:
    import cv2

    cv2.putText(picture, text, (left, 11), cv2.FONT_HERSHEY_SIMPLEX, 0.38, _TEXT, 1, cv2.LINE_AA)
