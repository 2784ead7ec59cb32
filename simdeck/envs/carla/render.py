"""The picture that `render` returns: every actor's view, side by side."""

import math
from collections.abc import Iterable, Mapping

import cv2
import numpy as np

from simdeck.envs.carla.scenarios.actor_specs import Role
from simdeck.envs.carla.world.actors import Actor
from simdeck.envs.carla.world.sensors import Image

_MIN_TILE_PIXELS = 240
_MAX_COLUMNS_IN_ONE_ROW = 3
_CAPTION_PIXELS = 20
_TAG_CONTRAST = 8


class Mosaic:
    """Its size is fixed by the whole cast, so that it stays the same across steps and scenarios."""

    def __init__(self, roles: Iterable[Role]) -> None:
        self._roles = list(roles)
        width, height = max(role.width for role in self._roles), max(role.height for role in self._roles)
        zoom = 2 * math.ceil(_MIN_TILE_PIXELS / max(width, height) / 2) if max(width, height) < 240 else 1
        self._width, self._height = max(width * zoom, _MIN_TILE_PIXELS), height * zoom
        count = len(self._roles)
        self._columns = count if count <= _MAX_COLUMNS_IN_ONE_ROW else math.ceil(math.sqrt(count))

    def draw(self, actors: Mapping[str, Actor]) -> Image:
        rows, pitch = math.ceil(len(self._roles) / self._columns), self._height + _CAPTION_PIXELS
        canvas = np.zeros((rows * pitch, self._columns * self._width, 3), np.uint8)
        for position, role in enumerate(self._roles):
            if (actor := actors.get(role.name)) is None:
                continue
            top, left = position // self._columns * pitch, position % self._columns * self._width
            if actor.camera is not None:
                tile = self._fit(actor.camera.image, role)
                canvas[top : top + tile.shape[0], left : left + tile.shape[1]] = tile
            corner = (left + 4, top + pitch - 6)
            cv2.putText(canvas, _caption(actor), corner, cv2.FONT_HERSHEY_SIMPLEX, 0.4, (255, 255, 255))
        return canvas

    def _fit(self, image: Image, role: Role) -> Image:
        zoom = min(self._width / role.width, self._height / role.height)
        size = int(role.width * zoom), int(role.height * zoom)
        shown = image * np.uint8(_TAG_CONTRAST) if role.camera == "semantic_raw" else image
        return np.atleast_3d(cv2.resize(shown, size, interpolation=cv2.INTER_NEAREST)).astype(np.uint8)


def _caption(actor: Actor) -> str:
    now, role = actor.now, actor.role
    if not role.moves:
        return role.name if role.type == "camera" else f"{role.name}  {now.light}"
    state = "crashed" if now.collided else "arrived" if now.reached_goal else now.next_command.lower()
    pace = "" if actor.finished else f"{3.6 * now.forward_speed:3.0f} km/h  {now.distance_to_goal:.0f} m  "
    return f"{role.name}  {pace}{state}"
