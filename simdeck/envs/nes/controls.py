"""From an action to the buttons held on the two controllers."""

from collections.abc import Iterable, Sequence
from itertools import product
from typing import Any, Literal

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

# A pad is a byte with one bit for each button, in the order that the console reads them.
BUTTONS = ("a", "b", "select", "start", "up", "down", "left", "right")
Pads = tuple[int, int]
# SDL's codes of X, Z, Tab, Enter and the arrows, which are stable-retro's keys too.
KEY_CODES = dict(zip(BUTTONS, (120, 122, 9, 13, *range(0x40000052, 0x4000004E, -1)), strict=True))

# In the order of stable-retro's discrete actions, so that a policy trained there carries over.
STANDARD_ACTIONS = tuple(
    (*vertical, *horizontal, *fire)
    for fire, horizontal, vertical in product(
        [(), ("b",), ("a",), ("a", "b")], [(), ("left",), ("right",)], [(), ("up",), ("down",)]
    )
)


def pad_of(buttons: Iterable[str]) -> int:
    return sum({1 << BUTTONS.index(button) for button in buttons})


class Controls:
    """An action space, and the buttons that each of its actions holds."""

    def __init__(self, actions: Sequence[Sequence[str]] | Literal["buttons"], players: int) -> None:
        self.space: spaces.Space[Any]
        self._one_player_pads: dict[Any, Pads] = {}
        if actions == "buttons":
            self.meanings = list(BUTTONS)
            self._pads = None
            self.space = spaces.MultiBinary(len(BUTTONS) * players)
            self._bits, self._places = np.arange(2), 2 ** np.arange(len(BUTTONS) * players)
            return
        self.meanings = ["+".join(buttons) or "noop" for buttons in actions]
        self._pads = [pad_of(buttons) for buttons in actions]
        self._bits, self._places = np.array(self._pads), 256 ** np.arange(players)
        count = len(actions)
        self.space = spaces.Discrete(count) if players == 1 else spaces.MultiDiscrete([count, count])
        if players == 1:
            self._one_player_pads = {action: (pad, 0) for action, pad in enumerate(self._pads)}

    def by_keys(self) -> dict[tuple[int, ...], Any]:
        """For the keys held, the action that holds the first player's buttons so. A second player's is 0."""
        actions: dict[tuple[int, ...], Any] = {}
        for index, pad in enumerate(self._pads or range(256)):
            bits = [pad >> bit & 1 for bit in range(len(BUTTONS))]
            keys = tuple(code for code, bit in zip(KEY_CODES.values(), bits, strict=True) if bit)
            if keys and self.space.shape:
                numbers = [index] if self._pads else bits
                rest = [0] * (self.space.shape[0] - len(numbers))
                actions.setdefault(keys, np.array(numbers + rest, self.space.dtype))
            elif keys:
                actions.setdefault(keys, index)
        return actions

    def pads(self, action: Any) -> Pads:
        """The two pads for an action. Raises `ValueError` if it is outside the space."""
        if isinstance(action, int | np.integer) and action in self._one_player_pads:  # The usual case.
            return self._one_player_pads[action]
        array = np.asarray(action)
        if array.shape == self.space.shape:
            numbers = array.ravel().tolist()
            if self._pads is None:
                if all(number in (0, 1) for number in numbers):
                    bits = sum(int(number) << place for place, number in enumerate(numbers))
                    return bits & 0xFF, bits >> 8
            elif array.dtype.kind in "iu" and min(numbers) >= 0 and max(numbers) < len(self._pads):
                return self._pads[numbers[0]], self._pads[numbers[1]] if array.ndim else 0
        raise ValueError(f"the action {action!r} is not in {self.space}")

    def pads_of_rows(self, actions: NDArray[Any]) -> NDArray[np.int64]:
        """As `pads`, for whole numbers with a row for each action. The second pad is the higher byte."""
        if np.count_nonzero((actions < 0) | (actions >= len(self._bits))):
            for action in actions:
                self.pads(action)
        bits: NDArray[np.int64] = self._bits[actions]
        return bits @ self._places if bits.ndim > 1 else bits
