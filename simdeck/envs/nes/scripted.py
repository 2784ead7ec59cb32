"""A player for simdeck's own game."""

from collections.abc import Mapping
from typing import Any

from gymnasium import spaces

from simdeck.errors import ConfigError

STAY, LEFT, RIGHT = range(3)
# The ball is 16 pixels wide and the paddle 48, so this puts one in the middle of the other.
CENTRED_PX = 16
NEAR_ENOUGH_PX = 12


class CatchPolicy:
    """Moves the paddle under the ball, by the positions in `info`.

    >>> CatchPolicy(None, spaces.Discrete(3)).act(None, {"ball_x": 200, "paddle_x": 40})
    2
    """

    def __init__(self, observation_space: spaces.Space[Any], action_space: spaces.Space[Any]) -> None:
        self._is_own_actions = action_space == spaces.Discrete(3)

    def reset(self, seed: int | None = None) -> None:
        """It has no state."""

    def act(self, observation: Any, info: Mapping[str, Any]) -> int:
        if not (self._is_own_actions and "paddle_x" in info and "ball_x" in info):
            raise ConfigError("the scripted NES policy plays only the game catch, with its own three actions")
        gap_px = info["ball_x"] - CENTRED_PX - info["paddle_x"]
        if abs(gap_px) <= NEAR_ENOUGH_PX:
            return STAY
        return RIGHT if gap_px > 0 else LEFT
