"""The pictures that `md_macro` renders: the scene from above, with the ego's speed and action."""

import cv2

from simdeck.envs.metadrive.macro.actions import Action
from simdeck.envs.metadrive.macro.scene import RoadMap, Scene
from simdeck.envs.metadrive.maps.network import Table
from simdeck.envs.metadrive.render import Image, TopDownView
from simdeck.envs.metadrive.traffic.tracking import EGO

_BAR_PX, _TEXT, _FONT = 34, (255, 255, 255), cv2.FONT_HERSHEY_DUPLEX


class Camera:
    """Renders one episode."""

    def __init__(self, road_map: RoadMap, scene: Scene) -> None:
        self._road_map, self._scene = road_map, scene
        self._view: TopDownView | None = None
        self._undrawn: list[tuple[Table, str]] = []

    def picture(self) -> Image:
        """The present."""
        return self._draw(self._latest_poses(), self._caption())

    def film_step(self) -> None:
        """Keep the last step for `film`, or at the start of an episode its first moment."""
        progress = self._scene.progress[0]
        moments = self._scene.film[: progress["pictures"]] if progress["steps"] else [self._latest_poses()]
        self._undrawn += [(poses.copy(), self._caption()) for poses in moments]

    def film(self) -> list[Image]:
        """The pictures since the last call."""
        moments, self._undrawn = self._undrawn, []
        return [self._draw(poses, caption) for poses, caption in moments]

    def _latest_poses(self) -> Table:
        history = self._scene.history
        poses: Table = history[(self._scene.progress["snapshots"][0] - 1) % len(history)]
        return poses

    def _caption(self) -> str:
        progress = self._scene.progress[0]
        return Action(progress["action"]).name if progress["steps"] else ""

    def _draw(self, poses: Table, caption: str) -> Image:
        self._view = self._view or TopDownView(self._road_map.network, self._road_map.markings)
        cars = self._scene.cars.copy()
        for field in ("x", "y", "heading"):
            cars[field] = poses[field]
        self._view.remember(cars[poses["gone"] == 0])
        image = self._view.picture()
        image[:_BAR_PX] //= 3
        for text, left_px in ((f"{poses['speed_kmh'][EGO]:.0f} km/h", 10), (caption, 150)):
            cv2.putText(image, text, (left_px, _BAR_PX - 10), _FONT, 0.65, _TEXT, 1, cv2.LINE_AA)
        return image
