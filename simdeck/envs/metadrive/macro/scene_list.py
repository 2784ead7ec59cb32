"""The scenes of a batch, in a list that kernels can read too."""

from typing import Any

from numba.typed import List

from simdeck.envs.metadrive.macro.scene import Scene
from simdeck.kernels import kernel


class SceneList:
    """A scene for each env. An env gets a new one at each reset."""

    def __init__(self, count: int) -> None:
        self._scenes: list[Any] = [None] * count
        self.compiled: Any = None
        """For kernels. An env that has had no scene yet has another's here."""

    def __getitem__(self, env: int) -> Scene:
        return self._scenes[env]  # type: ignore[no-any-return]

    def __setitem__(self, env: int, scene: Scene) -> None:
        self._scenes[env] = scene
        if self.compiled is None:
            self.compiled = _repeated(scene, len(self._scenes))
        else:
            _replace(self.compiled, env, scene)


# numba would compile a typed list's own methods in every process, since it does not cache them.
@kernel(allocates=True)
def _repeated(scene: Scene, count: int) -> Any:
    scenes = List()
    for _ in range(count):
        scenes.append(scene)
    return scenes


@kernel(allocates=True)
def _replace(scenes: Any, env: int, scene: Scene) -> None:
    scenes[env] = scene
