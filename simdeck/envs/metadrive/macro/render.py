"""The pictures that `md_macro` renders: the scene from above, with the ego's speed and action."""

import cv2

from simdeck.driving.drawing.picture import Image, Painter
from simdeck.driving.world import EGO
from simdeck.envs.metadrive.macro.actions import Action
from simdeck.envs.metadrive.macro.episode import PAST_TRAFFIC, MacroEpisode, Pose, RoadMap
from simdeck.envs.metadrive.render import map_layers
from simdeck.kernels import Table

_BAR_PX, _TEXT, _FONT = 34, (255, 255, 255), cv2.FONT_HERSHEY_DUPLEX


class Film:
    """Renders one episode."""

    def __init__(self, episode: MacroEpisode, road_map: RoadMap) -> None:
        self._episode, self._painter = episode, Painter(map_layers(road_map.network))
        self._undrawn: list[tuple[Table[Pose], str, bool]] = []

    def picture(self) -> Image:
        """The present."""
        return self._draw(self._latest_poses(), self._caption(), self._episode.outcome["crash"][0])

    def keep_step(self) -> None:
        """Keep the last step for `pictures`, or at the start of an episode its first moment."""
        episode = self._episode
        *moments, last = (
            episode.film[: episode.progress["pictures"][0]] if self._caption() else [self._latest_poses()]
        )
        self._undrawn += [(poses.copy(), self._caption(), False) for poses in moments]
        self._undrawn.append((last.copy(), self._caption(), episode.outcome["crash"][0]))

    def pictures(self) -> list[Image]:
        """Those since the last call."""
        moments, self._undrawn = self._undrawn, []
        return [self._draw(*moment) for moment in moments]

    def _latest_poses(self) -> Table[Pose]:
        return self._episode.history[int(self._episode.progress["snapshots"][0] - 1) % PAST_TRAFFIC]

    def _caption(self) -> str:
        progress = self._episode.progress
        return Action(progress["action"][0]).name if progress["steps"][0] else ""

    def _draw(self, poses: Table[Pose], caption: str, crashed: bool) -> Image:
        bodies = self._episode.world.bodies.copy()
        bodies[list(Pose.__annotations__)] = poses
        image = self._painter.picture(bodies, self._episode.world.cars["role"], crashed)
        image[:_BAR_PX] //= 3
        for text, left_px in ((f"{poses['speed_kmh'][EGO]:.0f} km/h", 10), (caption, 150)):
            cv2.putText(image, text, (left_px, _BAR_PX - 10), _FONT, 0.65, _TEXT, 1, cv2.LINE_AA)
        return image
