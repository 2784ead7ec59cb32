"""Does the work of a config's first wrappers inside the compiled step, for one env or for a batch."""

from collections.abc import Mapping, Sequence
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from simdeck.backend import BatchResults
from simdeck.config import Spec
from simdeck.envs.nes.controls import Pads
from simdeck.envs.nes.emulator import HEIGHT, WIDTH, Frame
from simdeck.envs.nes.env import NesEnv, StepResult
from simdeck.envs.nes.native.pictures import Shrinking, can_shrink, shrinking_to
from simdeck.registry import WRAPPER_REGISTRY

_ORDER = ("frame_skip", "grayscale", "resize", "crop")


def fuse(env: NesEnv, wrappers: Sequence[Spec]) -> tuple[gymnasium.Env[Any, Any], int]:
    """The `Engine.fuse` of `native`. It takes `grayscale` and whichever of `_ORDER` stand beside it."""
    taken: dict[str, dict[str, Any]] = {}
    allowed = iter(_ORDER)
    for spec in wrappers:
        if spec.type not in allowed or not _is_fusable(spec):
            break
        taken[spec.type] = spec.options
    if "grayscale" not in taken or env.options.observation != "screen" or not env._session.is_compiled:
        return env, 0
    wrapped = env
    for name, options in taken.items():
        wrapped = WRAPPER_REGISTRY.get(name)(wrapped, **options)
    skip, size, crop = taken.get("frame_skip", {}), taken.get("resize", {}), taken.get("crop", {})
    edges = (crop.get(edge, 0) for edge in ("top", "bottom", "left"))
    plan = shrinking_to(size.get("height", HEIGHT), size.get("width", WIDTH), *edges)
    return FusedStep(wrapped, skip.get("skip", 1), skip.get("max_pool", False), plan), len(taken)


def _is_fusable(spec: Spec) -> bool:
    options = spec.options
    if spec.type == "resize":
        return options["interpolation"] == "area" and can_shrink(options["height"], options["width"])
    return True


class FusedStep(gymnasium.Wrapper[Frame, Any, Frame, Any]):
    """Steps past the wrappers inside it, with the same results. They still give the spaces and resets."""

    def __init__(self, env: gymnasium.Env[Frame, Any], skip: int, max_pool: bool, plan: Shrinking) -> None:
        super().__init__(env)
        self._nes: Any = env.unwrapped
        self._skip, self._shown, self._plan = skip, 1 + max_pool, plan
        self._shape: Any = env.observation_space.shape

    def step(self, action: Any) -> StepResult:
        observation = np.empty(self._shape, np.uint8)
        return observation, *self.step_into(self._nes._controls.pads(action), observation)

    def step_into(self, pads: Pads, out: Frame) -> tuple[float, bool, bool, dict[str, Any]]:
        """Write the observation to `out`, and return the rest of the step."""
        return self._nes._session.advance(pads, self._skip, self._shown, (self._plan, out))  # type: ignore[no-any-return]


class NativeBatch:
    """The `Engine.batch` of `native`. Each console draws straight into its row of the results."""

    def __init__(self, envs: Sequence[Any]) -> None:
        self._envs = envs
        self._controls = envs[0].unwrapped._controls
        self._names = list(envs[0].unwrapped.game.variables)

    def step(
        self, actions: Any, active: NDArray[np.bool_], results: BatchResults
    ) -> Mapping[str, NDArray[Any]]:
        rows = np.flatnonzero(active).tolist()
        pads = [self._controls.pads(actions[row]) for row in rows]
        values = [[0] * len(self._names)] * len(self._envs)
        for row, held in zip(rows, pads, strict=True):
            env = self._envs[row]
            if isinstance(env, FusedStep):
                reward, terminated, truncated, info = env.step_into(held, results.observations[row])
            else:
                results.observations[row], reward, terminated, truncated, info = env.step(actions[row])
            results.rewards[row], results.terminated[row], results.truncated[row] = (
                reward,
                terminated,
                truncated,
            )
            values[row] = list(info.values())
        return dict(zip(self._names, np.array(values).T, strict=True))
