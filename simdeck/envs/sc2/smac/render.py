"""A battle from above: the ground, the units with their health and shield, and whom the agents attack."""

import cv2
import numpy as np

from simdeck.envs.sc2.smac.actions import FIRST_TARGET
from simdeck.envs.sc2.smac.units import Array, Ground, Units

SIDE = 640
_SHIFT = 4  # OpenCV takes positions in sixteenths of a pixel.
_RADIUS_CELLS = 0.34
_BLOCKED, _OPEN, _TEXT = (18, 18, 22), (170, 162, 138), (235, 235, 235)
_OWN, _ENEMY, _SHOT = (20, 90, 255), (235, 40, 20), (255, 240, 150)
_HEALTH, _SHIELD = (110, 235, 90), (150, 220, 255)


def draw(units: Units, ground: Ground, last_actions: Array | None, caption: str) -> Array:
    """The agents are blue. A unit is drawn larger the more health and shield its type has."""
    width, height = ground.walkable.shape
    scale = SIDE / max(width, height)
    cells = np.where(ground.walkable.T[::-1, :, None], _OPEN, _BLOCKED).astype(np.uint8)
    board = cv2.resize(cells, None, fx=scale, fy=scale, interpolation=cv2.INTER_NEAREST)[:SIDE, :SIDE]
    picture = np.full((SIDE, SIDE, 3), _BLOCKED, np.uint8)
    picture[: board.shape[0], : board.shape[1]] = board

    def at(row: int, right: float = 0, up: float = 0) -> tuple[int, int]:
        x, y = units.position[row]
        return round((x + right) * scale * 2**_SHIFT), round((height - y - up) * scale * 2**_SHIFT)

    for row, action in enumerate(() if last_actions is None else last_actions):
        target = action - FIRST_TARGET + (0 if units.is_healer[row] else units.agent_count)
        if action >= FIRST_TARGET and units.alive[row] and units.alive[target]:
            cv2.line(picture, at(row), at(target), _SHOT, 1, cv2.LINE_AA, _SHIFT)
    radii = _RADIUS_CELLS * ((units.health_max + units.shield_max) / 45) ** 0.3
    living = np.flatnonzero(units.alive).tolist()
    for row in living:
        colour = _OWN if row < units.agent_count else _ENEMY
        cv2.circle(
            picture, at(row), round(radii[row] * scale * 2**_SHIFT), colour, cv2.FILLED, cv2.LINE_AA, _SHIFT
        )
    for row in living:
        bars = [(units.health[row] / units.health_max[row], _HEALTH, 0.0)]
        if units.shield_max[row]:
            bars.append((units.shield[row] / units.shield_max[row], _SHIELD, 0.2))
        for share, colour, up in bars:
            half = 0.8 * radii[row]
            for end, paint in ((half, _BLOCKED), (half * (2 * share - 1), colour))[: 1 + (share > 0)]:
                cv2.line(picture, at(row, -half, up), at(row, end, up), paint, 2, cv2.LINE_8, _SHIFT)
    own = int(units.alive[: units.agent_count].sum())
    text = f"{caption}   {own} against {len(living) - own}"
    cv2.putText(picture, text, (8, 22), cv2.FONT_HERSHEY_SIMPLEX, 0.5, _TEXT, 1, cv2.LINE_AA)
    return picture
