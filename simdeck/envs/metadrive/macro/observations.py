"""The observations of `md_macro`: their spaces, and the kernels that fill them."""

from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from simdeck.envs.metadrive.macro.options import MacroOptions
from simdeck.envs.metadrive.macro.scene import Scene
from simdeck.envs.metadrive.macro.state import STATE_SIZE, write_state
from simdeck.envs.metadrive.macro.topdown import CHANNELS, SIZE_PX, draw_topdown


class Observer:
    """The observation that the options choose."""

    def __init__(self, options: MacroOptions) -> None:
        greys, shape = np.arange(256, dtype=np.uint8), (SIZE_PX, SIZE_PX, CHANNELS)
        self.levels = greys / np.float32(255) if options.rgb_clip else greys
        self.is_state = options.observation == "state"
        self.space = (
            spaces.Box(-1, 1, (STATE_SIZE,), np.float32)
            if self.is_state
            else spaces.Box(0, self.levels[-1].item(), shape, self.levels.dtype.type)
        )

    def observe(self, scene: Scene) -> NDArray[Any]:
        observation = np.empty(self.space.shape, self.space.dtype)
        if self.is_state:
            write_state(scene, observation)
        else:
            draw_topdown(scene, self.levels, observation)
        return observation
