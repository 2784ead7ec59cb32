"""The observations of `md_macro`: their spaces, and the kernels that fill them."""

from typing import Any

import numpy as np
from gymnasium import spaces

from simdeck.core.batch import Mask
from simdeck.core.entries import declare_entries
from simdeck.envs.metadrive.macro.options import MacroOptions
from simdeck.envs.metadrive.macro.state import STATE_ENTRIES, STATE_SIZE, write_state
from simdeck.envs.metadrive.macro.topdown import CHANNELS, SIZE_PX, draw_topdown
from simdeck.envs.metadrive.maps.network import Table
from simdeck.kernels import kernel


class Observer:
    """The observation that the options choose."""

    def __init__(self, options: MacroOptions) -> None:
        greys, shape = np.arange(256, dtype=np.uint8), (SIZE_PX, SIZE_PX, CHANNELS)
        self.levels = greys / np.float32(255) if options.rgb_clip else greys
        self.is_state = options.observation == "state"
        self.space = (
            declare_entries(spaces.Box(-1, 1, (STATE_SIZE,), np.float32), STATE_ENTRIES)
            if self.is_state
            else spaces.Box(0, self.levels[-1].item(), shape, self.levels.dtype.type)
        )

    def observe(self, scenes: Any, active: Mask, observations: Table) -> None:
        """Write the row of each active scene, of those in a `SceneList.compiled`."""
        if self.is_state:
            _write_states(scenes, active, observations)
        else:
            _draw_all(scenes, active, self.levels, observations)


@kernel(allocates=True)
def _write_states(scenes: Any, active: Mask, states: Table) -> None:
    for number in range(len(active)):
        if active[number]:
            write_state(scenes[number], states[number, :STATE_SIZE])


@kernel(allocates=True)
def _draw_all(scenes: Any, active: Mask, levels: Table, images: Table) -> None:
    for number in range(len(active)):
        if active[number]:
            draw_topdown(scenes[number], levels, images[number])
