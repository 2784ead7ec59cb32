"""What the kernel writes as a console's observation: its RAM, its screen, or a smaller picture."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from simdeck.envs.nes.emulator import HEIGHT, WIDTH
from simdeck.envs.nes.game import CARTRIDGE_RAM_BYTES, RAM_BYTES
from simdeck.envs.nes.native import pictures
from simdeck.envs.nes.snapshot import Snapshot


class View:
    """An observation's shape, and the kernel's plan for it.

    Args:
        changes: What makes the same observation of an RGB screen, such as the one in a snapshot.
    """

    def __init__(
        self, plan: pictures.Plan, shape: tuple[int, ...], changes: Sequence[Callable[[Any], Any]] = ()
    ) -> None:
        self.plan, self.shape, self._changes = plan, shape, changes
        self._rows_shape = (-1, *shape, 1, 1)[:4]
        self._last: tuple[Snapshot, NDArray[np.uint8]] | None = None

    def for_kernel(self, observations: NDArray[np.uint8]) -> NDArray[np.uint8]:
        """Rows of observations with four axes, so that one compiled kernel serves every view."""
        return observations.reshape(self._rows_shape)

    def of_snapshot(self, snapshot: Snapshot) -> NDArray[np.uint8]:
        if self._last is None or self._last[0] is not snapshot:
            picture = snapshot.picture()
            for change in self._changes:
                picture = change(picture)
            self._last = snapshot, picture
        return self._last[1]


def whole_view(observation: str, with_cartridge: bool) -> View:
    """The view for a value of the option `observation`."""
    if observation == "ram":
        return View(pictures.plan_of(pictures.RAM), (RAM_BYTES + CARTRIDGE_RAM_BYTES * with_cartridge,))
    return View(pictures.plan_of(pictures.SCREEN), (HEIGHT, WIDTH, 3))
