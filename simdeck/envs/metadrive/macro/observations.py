"""The observations of `md_macro`: their spaces, and the kernels that fill them."""

from typing import Any

import numpy as np
from gymnasium import spaces

from simdeck.core.batch import Mask
from simdeck.core.entries import declare_entries
from simdeck.envs.metadrive.macro.episode import MacroEpisode
from simdeck.envs.metadrive.macro.options import MacroOptions
from simdeck.envs.metadrive.macro.state import STATE_ENTRIES, STATE_SIZE, write_state
from simdeck.envs.metadrive.macro.topdown import CHANNELS, SIZE_PX, draw_topdown
from simdeck.kernels import Array, kernel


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

    def observe(self, episodes: Any, active: Mask, observations: Array) -> None:
        """Write the row of each active episode."""
        if self.is_state:
            _write_states(episodes, active, observations)
        else:
            _draw_all(episodes, active, self.levels, observations)


@kernel(allocates=True)
def _write_states(episodes: list[MacroEpisode], active: Mask, states: Array) -> None:
    """Write the state of each active episode."""
    for number in range(len(active)):
        if active[number]:
            write_state(episodes[number], states[number, :STATE_SIZE])


@kernel(allocates=True)
def _draw_all(episodes: list[MacroEpisode], active: Mask, levels: Array, images: Array) -> None:
    """Draw the view of each active episode."""
    for number in range(len(active)):
        if active[number]:
            draw_topdown(episodes[number], levels, images[number])
