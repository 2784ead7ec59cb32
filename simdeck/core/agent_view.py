"""Draws what agents observe beside the env's own picture, for videos."""

import math
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any

import numpy as np
from gymnasium import Space, spaces

from simdeck.core.bars import Bars, shares_of
from simdeck.core.captions import Picture, enlarged, filled, write
from simdeck.core.images import is_channels_first
from simdeck.core.spaces import Tree, leaf_spaces
from simdeck.core.step import Agent, Spaces
from simdeck.core.video import require_frame

MOST_AGENTS, MOST_TILES = 4, 9
_LEAST_HEIGHT = 300
_LEAST_IMAGE_SIDE = 16
_NEARLY_BLACK = 16
_TITLE_HEIGHT, _GAP = 16, 4
_NUMBERS = spaces.Box | spaces.Discrete | spaces.MultiDiscrete | spaces.MultiBinary


class AgentView:
    """Adds a panel for each of the first few agents to the right of a frame.

    A panel has a tile for each RGB image in the observation, a grey tile for each channel of any other image,
    and a bar for each remaining number. Values are scaled by their space's bounds.
    """

    def __init__(self, observation_spaces: Spaces) -> None:
        self._spaces = dict(islice(observation_spaces.items(), MOST_AGENTS))
        self._rows = math.ceil(math.sqrt(len(self._spaces)))
        self._size: tuple[int, ...] = ()

    def beside(self, scene: Any, latest: Mapping[Agent, Any]) -> Picture:
        """The scene, enlarged if it is small, with each agent's latest observation beside it."""
        require_frame(scene)
        scene = enlarged(scene, math.ceil(_LEAST_HEIGHT / len(scene)))
        if scene.shape != self._size:
            self._lay_out(scene)
        frame = self._blank.copy()
        frame[:, : scene.shape[1]] = scene
        for agent, (panel, place) in self._panels.items():
            if agent in latest:
                panel.draw(frame[place], latest[agent])
        return frame

    def _lay_out(self, scene: Picture) -> None:
        """Draw all that is the same in each frame."""
        height, columns = len(scene) // self._rows, math.ceil(len(self._spaces) / self._rows)
        panels = [_Panel(space, str(agent), height) for agent, space in self._spaces.items()]
        width = max(panel.blank.shape[1] for panel in panels)
        self._size = scene.shape
        self._blank = filled(len(scene), scene.shape[1] + columns * width)
        self._panels = {}
        for index, (agent, panel) in enumerate(zip(self._spaces, panels, strict=True)):
            left, top = scene.shape[1] + index // self._rows * width, index % self._rows * height
            place = np.s_[top : top + height, left : left + panel.blank.shape[1]]
            self._blank[place], self._panels[agent] = panel.blank, (panel, place)


class _Panel:
    """One agent's images in a square, and its other numbers to the right of that."""

    def __init__(self, space: Space[Any], title: str, height: int) -> None:
        self._tree = Tree(space)
        self._parts = [(str(path[-1]) if path else "", leaf) for path, leaf in leaf_spaces(space)]
        self._images = [at for at, (_, leaf) in enumerate(self._parts) if _is_image(leaf)]
        self._numbers = [
            at
            for at, (_, leaf) in enumerate(self._parts)
            if isinstance(leaf, _NUMBERS) and at not in self._images
        ]
        self._side = height if self._images or not self._numbers else 0
        below_title = [filled(height - _TITLE_HEIGHT, self._side)]
        if self._numbers:
            parts = [self._parts[at] for at in self._numbers]
            self._bars = Bars(parts, height - _TITLE_HEIGHT, most_columns=2 if self._images else 4)
            below_title.append(self._bars.blank)
        body = np.hstack(below_title)
        self.blank = np.vstack([filled(_TITLE_HEIGHT, body.shape[1]), body])
        write(self.blank, title, _GAP, 11)

    def draw(self, picture: Picture, observation: Any) -> None:
        """Draw an observation on a copy of `blank`."""
        import cv2

        values = self._tree.flatten(observation)
        if self._numbers:
            self._bars.draw(picture[_TITLE_HEIGHT:, self._side :], [values[at] for at in self._numbers])
        named = (
            (self._parts[at][0], tile)
            for at in self._images
            for tile in _pictures(self._parts[at][1], values[at])
        )
        tiles = list(islice(named, MOST_TILES))
        across = math.ceil(math.sqrt(len(tiles))) or 1
        room = (self._side - _TITLE_HEIGHT) // across
        for index, (name, tile) in enumerate(tiles):
            scale = (room - _GAP) / max(tile.shape[:2])
            size = [max(1, round(scale * length)) for length in tile.shape[1::-1]]
            fitted = cv2.resize(tile, size, interpolation=cv2.INTER_NEAREST if scale >= 1 else cv2.INTER_AREA)
            fitted = cv2.cvtColor(fitted, cv2.COLOR_GRAY2RGB) if fitted.ndim == 2 else fitted
            write(fitted, name, 2, 11)
            top, left = _TITLE_HEIGHT + room * (index // across), _GAP + room * (index % across)
            picture[top : top + size[1], left : left + size[0]] = fitted


def _is_image(space: Space[Any]) -> bool:
    if not isinstance(space, spaces.Box) or not 2 <= len(space.shape) <= 4:
        return False
    return sorted(space.shape)[-2] >= _LEAST_IMAGE_SIDE


def _pictures(space: Any, value: Any) -> Iterator[Picture]:
    """An image as RGB, or else its channels in grey. Of four axes, the first is a stack of images."""
    levels = np.asarray(value)
    if levels.dtype != np.uint8 or space.low.any() or space.high.min() < 255:
        high = np.where(space.high > 1e6, np.inf, space.high).astype(np.float32)
        shares = shares_of(levels.astype(np.float32), space.low.astype(np.float32), high)
        levels = np.rint(255 * shares).astype(np.uint8)
    if is_channels_first(space) or (levels.ndim == 3 and len(levels) < _LEAST_IMAGE_SIDE):
        levels = np.moveaxis(levels, 0, -1)
    for image in levels if levels.ndim == 4 else [np.atleast_3d(levels)]:
        if image.shape[2] == 3:
            yield image
        else:
            for channel in np.moveaxis(image, -1, 0):
                # A layer of flags or categories uses only its lowest few values.
                gain = 255 // brightest if 0 < (brightest := int(channel.max())) < _NEARLY_BLACK else 1
                yield channel * np.uint8(gain)
