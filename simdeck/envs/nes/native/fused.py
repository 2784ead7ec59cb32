"""Has the compiled step do the work of a config's `grayscale`, `resize` and `crop`."""

from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np

from simdeck.config import Spec
from simdeck.envs.nes.emulator import HEIGHT, WIDTH
from simdeck.envs.nes.env import NesEnv
from simdeck.envs.nes.native import pictures
from simdeck.envs.nes.native.views import View
from simdeck.envs.nes.session import StepResult
from simdeck.registry import WRAPPER_REGISTRY

_ORDER = ("grayscale", "resize", "crop")
# These neither read nor change an observation, so the pictures can be made before them.
_BLIND = (
    *("noop_reset", "sticky_actions", "episodic_life", "time_limit"),
    *("clip_reward", "scale_reward", "normalize_reward", "episode_stats"),
)


def fuse(env: NesEnv, wrappers: Sequence[Spec]) -> tuple[gymnasium.Env[Any, Any], list[int]]:
    """The `Engine.fuse` of `native`."""
    if env.options.observation != "screen":
        return env, []
    positions, pools_screens = _choose(wrappers, "observation" if env.options.features else None)
    taken = {wrappers[each].type: {**wrappers[each].options, "key": None} for each in positions}
    if "grayscale" not in taken and "resize" not in taken:
        return env, []
    return FusedStep(env, _view(taken, pools_screens)), positions


def _choose(wrappers: Sequence[Spec], key: str | None) -> tuple[list[int], bool]:
    """The positions of the wrappers to take, and whether a `frame_skip` pools the screens before them."""
    positions: list[int] = []
    allowed, pools_screens = iter(_ORDER), False
    for position, spec in enumerate(wrappers):
        if spec.type == "frame_skip" and spec.options["max_pool"]:
            # Only the engine can pool screens, and only these pass its `step_repeated` on.
            reaches_engine = all(each.type == "noop_reset" for each in wrappers[:position])
            if not reaches_engine or spec.options["key"] is not None:
                break
            pools_screens = True
        elif spec.type not in (*_BLIND, "frame_skip"):
            if spec.type not in allowed or spec.options["key"] != key or not _is_exact(spec):
                break
            positions.append(position)
    return positions, pools_screens


def _is_exact(spec: Spec) -> bool:
    options = spec.options
    if spec.type == "resize":
        return options["interpolation"] == "area" and pictures.can_shrink(options["height"], options["width"])
    return True


def _view(taken: dict[str, dict[str, Any]], pools_screens: bool) -> View:
    """The wrappers themselves check their options, give the shape, and convert a snapshot's screen."""
    wrapped: Any = gymnasium.Env()
    wrapped.observation_space = gymnasium.spaces.Box(0, 255, (HEIGHT, WIDTH, 3), np.uint8)
    wrapped.action_space = gymnasium.spaces.Discrete(1)
    changes = []
    for name, options in taken.items():
        wrapped = WRAPPER_REGISTRY.get(name)(wrapped, **options)
        changes.append(wrapped.observation)
    size, crop = taken.get("resize", {}), taken.get("crop", {})
    edges = (crop.get(edge, 0) for edge in ("top", "bottom", "left"))
    kind = pictures.POOLED_THEN_SHRUNK if pools_screens else pictures.SHRUNK_THEN_POOLED
    plan = pictures.plan_of(kind, size.get("height", HEIGHT), size.get("width", WIDTH), *edges)
    return View(plan, wrapped.observation_space.shape, changes)


class FusedStep(gymnasium.Wrapper[Any, Any, Any, Any]):
    """The env with the smaller pictures of a view."""

    env: NesEnv

    def __init__(self, env: NesEnv, view: View) -> None:
        super().__init__(env)
        self.view = view
        picture = gymnasium.spaces.Box(0, 255, view.shape, np.uint8)
        self.observation_space = env._session.functions.features.observation_space(picture)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, Any]:
        return self.env._reset(seed, options, self.view)

    def step(self, action: Any) -> StepResult:
        return self.step_repeated(action, 1, False)

    def step_repeated(self, action: Any, times: int, max_pool: bool) -> StepResult:
        return self.env._session.step(self.env._controls.pads(action), times, max_pool, self.view)
