"""Steps many native `md_macro` envs in one kernel call."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numba.typed import List
from numpy.typing import NDArray

from simdeck.backend import BatchResults
from simdeck.envs.metadrive.engines.native import step_scene
from simdeck.envs.metadrive.macro.actions import Action, checked_action
from simdeck.envs.metadrive.macro.env import MetaDriveMacroEnv
from simdeck.envs.metadrive.macro.scene import OUTCOME, Scene
from simdeck.envs.metadrive.macro.state import write_state
from simdeck.envs.metadrive.macro.topdown import draw_topdown
from simdeck.envs.metadrive.maps.network import Table
from simdeck.kernels import kernel


class MacroBatch:
    """The `Batch` of the native engine."""

    def __init__(self, envs: Sequence[MetaDriveMacroEnv]) -> None:
        self._envs, self._observer = envs, envs[0]._observer
        self._outcomes = np.zeros(len(envs), OUTCOME)
        self._infos = {key: self._outcomes[key] for key in envs[0]._info_keys}
        # The kernel's list of scenes. An env gets a new scene at each reset.
        self._listed: list[Scene | None] = [None] * len(envs)
        self._scenes: Any = None

    def step(
        self, actions: Any, active: NDArray[np.bool_], results: BatchResults
    ) -> Mapping[str, NDArray[Any]]:
        for refused in actions[active & ((actions < 0) | (actions >= len(Action)))]:
            checked_action(refused)
        self._list_new_scenes()
        if active.any():
            _step_all(self._scenes, actions, active, self._outcomes)
            if self._observer.is_state:
                _write_states(self._scenes, active, results.observations)
            else:
                _draw_all(self._scenes, active, self._observer.levels, results.observations)
        for column, key in zip(
            (results.rewards, results.terminated, results.truncated), OUTCOME.names or (), strict=False
        ):
            np.copyto(column, self._outcomes[key], where=active)
        return self._infos

    def _list_new_scenes(self) -> None:
        for number, env in enumerate(self._envs):
            if (scene := env._scene) is not self._listed[number] and scene is not None:
                if self._scenes is None:
                    self._scenes = _repeated(scene, len(self._envs))
                _replace(self._scenes, number, scene)
                self._listed[number] = scene


# numba would compile a typed list's own methods in every process, since it does not cache them.
@kernel(allocates=True)
def _repeated(scene: Scene, count: int) -> Any:
    scenes = List()
    for _ in range(count):
        scenes.append(scene)
    return scenes


@kernel(allocates=True)
def _replace(scenes: Any, number: int, scene: Scene) -> None:
    scenes[number] = scene


@kernel(allocates=True)
def _step_all(scenes: Any, actions: Table, active: Table, outcomes: Table) -> None:
    for number in range(len(active)):
        if active[number]:
            step_scene(scenes[number], actions[number])
            outcomes[number] = scenes[number].outcome[0]


@kernel(allocates=True)
def _write_states(scenes: Any, active: Table, states: Table) -> None:
    for number in range(len(active)):
        if active[number]:
            write_state(scenes[number], states[number])


@kernel(allocates=True)
def _draw_all(scenes: Any, active: Table, levels: Table, images: Table) -> None:
    for number in range(len(active)):
        if active[number]:
            draw_topdown(scenes[number], levels, images[number])
