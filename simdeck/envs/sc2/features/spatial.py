"""The minimap layers, and the cells that effects cover."""

import math

import numpy as np

from simdeck.envs.sc2.features import ids
from simdeck.envs.sc2.features.schema import EFFECT_IDS, EFFECT_LEN, MINIMAP_LAYERS, Array
from simdeck.envs.sc2.features.wire import Decoded, MalformedObservationError
from simdeck.errors import ConfigError

LAST_KNOWN_EFFECT = 12
_EFFECT_ROWS = {effect_id: row for row, effect_id in enumerate(EFFECT_IDS.values())}
# They do not hurt their owner, so DI-star shows only the enemy's.
_HIDDEN_IF_OWN = (EFFECT_IDS["effect_LiberatorDefenderZone"], EFFECT_IDS["effect_LurkerSpines"])


def minimap(
    decoded: Decoded, grid: tuple[int, int], pad: bool, names: tuple[str, ...] = MINIMAP_LAYERS
) -> dict[str, Array]:
    """The named layers. One that the game did not send is zeros, of the size of the others."""
    frame = decoded.frame
    columns = [
        frame[name][0].tolist() for name in ("layer_height", "layer_width", "layer_bits", "layer_span")
    ]
    sent = {name: layer for name, *layer in zip(MINIMAP_LAYERS, *columns, strict=True) if any(layer[:2])}
    images = {name: _image(decoded.data, name, grid, *sent[name]) for name in names if name in sent}
    if not pad:
        size = next((np.clip(layer[:2], 0, grid) for layer in sent.values()), grid)
        return {name: images[name].copy() if name in images else np.zeros(size, np.uint8) for name in names}
    layers = dict(zip(names, np.zeros((len(names), *grid), np.uint8), strict=True))
    for name, image in images.items():
        layers[name][: image.shape[0], : image.shape[1]] = image
    return layers


def _image(
    data: Array, name: str, grid: tuple[int, int], height: int, width: int, bits: int, span: list[int]
) -> Array:
    pixels = data[span[0] : span[1]]
    if min(height, width) <= 0 or bits not in (1, 8) or len(pixels) != math.ceil(height * width * bits / 8):
        raise MalformedObservationError(
            f"the minimap layer {name} says that it is {height} x {width} at {bits} bits a pixel, "
            f"and has {len(pixels)} bytes; only whole layers of 1 or 8 bits can be read"
        )
    if height > grid[0] or width > grid[1]:
        raise ConfigError(
            f"the minimap layer {name} is {height} x {width} (height x width), which does not fit "
            f"the option spatial_size, {grid[0]} x {grid[1]}"
        )
    return (np.unpackbits(pixels, count=height * width) if bits == 1 else pixels).reshape(height, width)


def effects(
    decoded: Decoded, map_height: int, grid_width: int, dtype: np.dtype[np.integer], tolerates_unknown: bool
) -> dict[str, Array]:
    """The first 100 locations of each effect. A point that no location stands for is left out."""
    locations = np.zeros((len(EFFECT_IDS), EFFECT_LEN), dtype)
    if len(decoded.effects):
        rows = _effect_rows(decoded, tolerates_unknown)
        counts, last = [0] * len(EFFECT_IDS), np.iinfo(dtype).max
        for effect, x, y in decoded.effect_points.tolist():
            row = rows[effect]
            if row is not None and counts[row] < EFFECT_LEN and 0 <= x < grid_width and 0 <= y <= map_height:
                location = int(x) + int(map_height - y) * grid_width
                if location <= last:
                    locations[row, counts[row]] = location
                    counts[row] += 1
    return dict(zip(EFFECT_IDS, locations, strict=True))


def _effect_rows(decoded: Decoded, tolerates_unknown: bool) -> list[int | None]:
    observer = int(decoded.frame["player_id"][0])
    rows = []
    for _, effect_id, owner in decoded.effects.tolist():
        if effect_id > LAST_KNOWN_EFFECT:
            ids.report_unknown(ids.EFFECT, effect_id, tolerated=tolerates_unknown)
        rows.append(
            None if owner == observer and effect_id in _HIDDEN_IF_OWN else _EFFECT_ROWS.get(effect_id)
        )
    return rows
