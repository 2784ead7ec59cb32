"""Finds where a game keeps a number, by ruling out the addresses that did not change as it did."""

import re
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from simdeck.envs.nes.game import CARTRIDGE_RAM_BYTES, CARTRIDGE_RAM_START, RAM_BYTES
from simdeck.errors import ConfigError

if TYPE_CHECKING:
    from simdeck.envs.nes.env import NesEnv

ADDRESSES = np.append(np.arange(RAM_BYTES), CARTRIDGE_RAM_START + np.arange(CARTRIDGE_RAM_BYTES))
"""Of each byte in the console's RAM followed by the cartridge's."""
_CHANGES = {"same": np.equal, "changed": np.not_equal, "up": np.greater, "down": np.less}


class RamSearch:
    """The addresses of an env's RAM that have passed every test so far. At first that is all of them.

    >>> from simdeck.envs.nes import NesEnv
    >>> env = NesEnv(game="catch")
    >>> _ = env.reset(seed=0)
    >>> search = RamSearch(env)
    >>> _ = env.step_repeated(1, 2, False)  # The paddle moves 4 pixels a frame.
    >>> 0x15 in search.keep("-8")
    True
    >>> env.close()
    """

    def __init__(self, env: "NesEnv") -> None:
        self._env = env
        self._marked = self._memory()
        self._kept = np.ones(len(self._marked), bool)

    def mark(self) -> None:
        """Measure the next change from now. `keep` does this too."""
        self._marked = self._memory()

    def keep(self, test: str) -> dict[int, int]:
        """Drop the addresses that fail the test, and return `candidates`.

        Args:
            test: A change since the last mark: `same`, `changed`, `up`, `down`, or an amount such as `+1` or
                `-2`, which may wrap round. Or a value, such as `=3` or `=0x1F`.

        Raises:
            ConfigError: If the test is none of these.
        """
        now = self._memory()
        if test in _CHANGES:
            self._kept &= _CHANGES[test](now, self._marked)
        elif re.fullmatch(r"[-+=].+", test):
            number = byte_of(test[1:])
            expected = number if test[0] == "=" else self._marked + (number if test[0] == "+" else -number)
            self._kept &= now == expected % 256
        else:
            raise ConfigError(f"unknown test {test!r}; choose from {', '.join(_CHANGES)}, +N, -N and =N")
        self._marked = now
        return self.candidates

    @property
    def candidates(self) -> dict[int, int]:
        """The addresses that are left, with the bytes that they hold now."""
        kept = np.flatnonzero(self._kept)
        return dict(zip(ADDRESSES[kept].tolist(), self._memory()[kept].tolist(), strict=True))

    def _memory(self) -> NDArray[Any]:
        return np.append(self._env.ram, self._env.cartridge_ram).astype(np.int16)


def number_of(text: str, lowest: int, highest: int) -> int:
    """A decimal number, or a hexadecimal one after `0x` or `$`."""
    digits = re.fullmatch(r"(?:0x|\$)([0-9a-f]{1,8})|([0-9]{1,9})", text.lower())
    if digits:
        number = int(digits[1], 16) if digits[1] else int(digits[2])
        if lowest <= number <= highest:
            return number
    raise ConfigError(f"{text!r} should be a number from {lowest} to {highest}")


def byte_of(text: str) -> int:
    return number_of(text, 0, 255)
