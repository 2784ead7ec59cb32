"""Starts an episode of `md_macro` on any engine."""

from simdeck.envs.metadrive.engines.base import World
from simdeck.envs.metadrive.macro.actions import WAIT, Action
from simdeck.envs.metadrive.macro.scene import Scene
from simdeck.envs.metadrive.macro.task import remember

_WAITING_STEPS, _PUSH_M_S = 8, 6.5


def warm_up(world: World, scene: Scene) -> None:
    """DI-drive's start: the traffic gets going while the ego waits, and then the ego is pushed off."""
    remember(scene)
    for _ in range(_WAITING_STEPS):
        world.step(scene, WAIT)
    world.push_ego(scene, _PUSH_M_S)
    world.step(scene, int(Action.IDLE))
    scene.progress["steps"] = scene.outcome["step_reward"] = 0
