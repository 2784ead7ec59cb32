"""One player's picture of the arena. Grids have a cell for each unit of distance, and row 0 at the bottom."""

from collections.abc import Iterable

import numpy as np
from s2clientprotocol import common_pb2, raw_pb2, spatial_pb2

from simdeck.standins.sc2.battle import Battle, Unit
from simdeck.standins.sc2.terrain import HEIGHT, OPEN_GROUND, WIDTH, Grid, discs
from simdeck.standins.sc2.units import HATCHERY

_EXPLORED, _VISIBLE = 1, 2
_GROUND_HEIGHT, _ROCK_HEIGHT = 191, 223
_CREEP_RADIUS = 12.0
_ALERT_LOOPS = 32


TERRAIN_HEIGHT = np.where(OPEN_GROUND, _GROUND_HEIGHT, _ROCK_HEIGHT).astype(np.uint8)


def put_image(image: common_pb2.ImageData, grid: Grid, bits: int) -> None:
    image.bits_per_pixel = bits
    image.size.y, image.size.x = grid.shape
    image.data = (np.packbits(grid) if bits == 1 else grid).tobytes()


class Minimap:
    """One player's minimap layers, and the cells that it has explored."""

    def __init__(self, battle: Battle, player: int) -> None:
        self._battle = battle
        self._player = player
        self._explored = np.zeros((HEIGHT, WIDTH), np.uint8)
        halls = [side.hall for side in battle.sides.values()]
        self._creep = discs((hall.position, _CREEP_RADIUS) for hall in halls if hall.kind is HATCHERY)
        self._creep &= OPEN_GROUND

    def look(self) -> Grid:
        """The visibility layer. What is in sight now stays explored."""
        own = self._battle.sides[self._player].units
        sight = discs((unit.position, unit.kind.sight) for unit in own) | (not self._battle.fog)
        self._explored |= sight
        return np.asarray(self._explored * _EXPLORED + sight * (_VISIBLE - _EXPLORED), np.uint8)

    def put_map_state(self, state: raw_pb2.MapState, visibility: Grid) -> None:
        put_image(state.visibility, visibility, 8)
        put_image(state.creep, self._creep & self._explored, 1)

    def put_layers(
        self,
        layers: spatial_pb2.FeatureLayersMinimap,
        size: common_pb2.Size2DI,
        visibility: Grid,
        shown: list[Unit],
    ) -> None:
        own = [unit for unit in shown if unit.owner == self._player]
        relative = np.maximum(
            _footprints(own) * np.uint8(raw_pb2.Self),
            _footprints(unit for unit in shown if unit.owner != self._player) * np.uint8(raw_pb2.Enemy),
        )
        free = OPEN_GROUND & ~_footprints(unit for unit in shown if not unit.kind.weapon)
        for image, grid, bits in (
            (layers.height_map, TERRAIN_HEIGHT, 8),
            (layers.visibility_map, visibility, 8),
            (layers.creep, self._creep & self._explored, 1),
            (layers.player_relative, relative, 8),
            (
                layers.alerts,
                _footprints(unit for unit in own if self._battle.loop < unit.hurt_at + _ALERT_LOOPS),
                8,
            ),
            (layers.pathable, free, 1),
            (layers.buildable, OPEN_GROUND, 1),
        ):
            put_image(image, _fit(grid[::-1], size.x, size.y), bits)


def _footprints(units: Iterable[Unit]) -> Grid:
    return discs((unit.position, unit.kind.radius) for unit in units)


def _fit(grid: Grid, width: int, height: int) -> Grid:
    """Scale to the resolution asked for. The proportions stay, and the rest is empty."""
    if (width, height) == (WIDTH, HEIGHT):
        return grid
    cells_per_pixel = max(WIDTH / width, HEIGHT / height)
    rows = np.minimum((np.arange(height) + 0.5) * cells_per_pixel, HEIGHT).astype(int)
    columns = np.minimum((np.arange(width) + 0.5) * cells_per_pixel, WIDTH).astype(int)
    return np.asarray(np.pad(grid, (0, 1))[np.ix_(rows, columns)])
