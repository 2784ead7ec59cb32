"""The minimap as a picture: terrain, fog, units with their health, and who shoots at whom."""

from collections.abc import Sequence

import cv2
import numpy as np
from s2clientprotocol import common_pb2, raw_pb2
from s2clientprotocol import sc2api_pb2 as sc_pb

from simdeck.envs.sc2.actions import LOOPS_PER_SECOND
from simdeck.envs.sc2.client.api import Frame
from simdeck.envs.sc2.client.interface import map_size
from simdeck.envs.sc2.features.schema import Array

WIDTH, HEIGHT = 640, 512
_BANNER = 32
_SHIFT = 4  # OpenCV takes positions in sixteenths of a pixel.

_BACKGROUND = (18, 18, 22)
_TEXT = (235, 235, 235)
_GROUND = np.array((200, 190, 160), np.float32)
_CREEP = np.array((165, 115, 185), np.float32)
_LIGHT = np.array((0.35, 0.6, 1.0, 1.0), np.float32)  # unexplored, explored, in sight
_OWN, _ENEMY, _NEUTRAL = (20, 90, 255), (235, 40, 20), (120, 225, 215)
_HEALTH, _SHOT = (110, 235, 90), (255, 240, 150)


def draw(game_info: sc_pb.ResponseGameInfo, frames: Sequence[Frame]) -> Array:
    """What any of the players sees. The first is blue."""
    seen = [sc_pb.ResponseObservation.FromString(frame.data).observation for frame in frames]
    width, height = map_size(game_info)
    scale = min(WIDTH / width, (HEIGHT - _BANNER) / height)
    board = _terrain(seen, (width, height), scale)
    units = {unit.tag: unit for each in seen for unit in each.raw_data.units}
    units |= {
        unit.tag: unit for each in seen for unit in each.raw_data.units if unit.alliance == raw_pb2.Self
    }
    _draw_units(board, units, frames[0].player.player_id, height, scale)
    picture = np.full((HEIGHT, WIDTH, 3), _BACKGROUND, np.uint8)
    left = (WIDTH - board.shape[1]) // 2
    picture[_BANNER : _BANNER + board.shape[0], left : left + board.shape[1]] = board
    cv2.putText(
        picture, _caption(game_info, frames), (8, 22), cv2.FONT_HERSHEY_SIMPLEX, 0.5, _TEXT, 1, cv2.LINE_AA
    )
    return picture


def _layer(image: common_pb2.ImageData, shape: tuple[int, int], absent: int) -> Array:
    if (image.size.y, image.size.x) != shape or not image.data:
        return np.full(shape, absent, np.uint8)
    data = np.frombuffer(image.data, np.uint8)
    return (np.unpackbits(data) if image.bits_per_pixel == 1 else data)[: shape[0] * shape[1]].reshape(shape)


def _terrain(seen: Sequence[sc_pb.Observation], size: tuple[int, int], scale: float) -> Array:
    layers = [each.feature_layer_data.minimap_renders for each in seen]
    first = layers[0]
    shape = (first.height_map.size.y or size[1], first.height_map.size.x or size[0])
    elevation = _layer(first.height_map, shape, 0).astype(np.float32)
    relief = 0.7 + 0.3 * (elevation - elevation.min()) / max(float(np.ptp(elevation)), 1.0)
    sight = np.maximum.reduce([_layer(each.visibility_map, shape, 2) for each in layers])
    creep = np.maximum.reduce([_layer(each.creep, shape, 0) for each in layers])
    light = np.where(_layer(first.pathable, shape, 1), relief, 0.3) * _LIGHT[np.minimum(sight, 3)]
    colours = (np.where(creep[..., None], _CREEP, _GROUND) * light[..., None]).astype(np.uint8)
    # A minimap of other proportions than the map's has the map in its top left.
    zoom = scale * max(size[0] / shape[1], size[1] / shape[0])
    zoomed = cv2.resize(colours, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_NEAREST)
    return np.ascontiguousarray(zoomed[: int(size[1] * scale), : int(size[0] * scale)])


def _draw_units(board: Array, units: dict[int, raw_pb2.Unit], player: int, height: int, scale: float) -> None:
    def at(unit: raw_pb2.Unit, right: float = 0, up: float = 0) -> tuple[int, int]:
        zoom = scale * 2**_SHIFT
        return round((unit.pos.x + right) * zoom), round((height - unit.pos.y - up) * zoom)

    for unit in units.values():
        if unit.weapon_cooldown > 0 and unit.engaged_target_tag in units:
            cv2.line(board, at(unit), at(units[unit.engaged_target_tag]), _SHOT, 1, cv2.LINE_AA, _SHIFT)
    for unit in units.values():
        colour = _NEUTRAL if unit.alliance == raw_pb2.Neutral else _ENEMY
        if unit.owner == player:
            colour = _OWN
        radius = round(max(unit.radius * scale, 1.5) * 2**_SHIFT)
        thickness = cv2.FILLED if unit.display_type == raw_pb2.Visible else 1
        cv2.circle(board, at(unit), radius, colour, thickness, cv2.LINE_AA, _SHIFT)
    for unit in units.values():
        left, whole = unit.health + unit.shield, unit.health_max + unit.shield_max
        if 0 < left < whole:
            half, above = max(unit.radius, 0.5), unit.radius + 0.3
            for share, bar in ((1.0, _BACKGROUND), (left / whole, _HEALTH)):
                ends = at(unit, -half, above), at(unit, half * (2 * share - 1), above)
                cv2.line(board, *ends, bar, 2, cv2.LINE_8, _SHIFT)


def _caption(game_info: sc_pb.ResponseGameInfo, frames: Sequence[Frame]) -> str:
    minutes, seconds = divmod(int(frames[0].game_loop / LOOPS_PER_SECOND), 60)
    supply = " against ".join(str(frame.player.food_used) for frame in frames)
    result = frames[0].results.get(frames[0].player.player_id)
    ending = f"   {sc_pb.Result.Name(result)} for blue" if result else ""
    return f"{game_info.map_name}   {minutes}:{seconds:02}   supply {supply}{ending}"
