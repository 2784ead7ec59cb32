"""The `native` engine: a whole step in one kernel, with neither MetaDrive nor Panda3D."""

from simdeck.core.batch import Mask
from simdeck.driving.cache import RecentCache
from simdeck.driving.physics.step import advance, note_touches
from simdeck.driving.world import EGO
from simdeck.envs.metadrive.macro import task
from simdeck.envs.metadrive.macro.actions import FRAMES_PER_STEP
from simdeck.envs.metadrive.macro.episode import MacroEpisode, RoadMap
from simdeck.envs.metadrive.maps.generate import generate_network
from simdeck.envs.metadrive.seeding import MapSpec
from simdeck.kernels import Array, kernel

_MAX_BYTES = (
    128 * 2**20
)  # Room for the thousand maps of `md_tactical`, each of which takes 50 steps to build.
_recent_map = RecentCache[MapSpec, RoadMap](lambda spec: RoadMap.of(generate_network(spec)), _MAX_BYTES)


class NativeEngine:
    """It has no state of its own: the bodies are part of the episode."""

    def load(self, spec: MapSpec) -> RoadMap:
        return _recent_map(spec)

    def populate(self, episode: MacroEpisode) -> None:
        pass

    def step(self, episodes: list[MacroEpisode], actions: Array, active: Mask) -> None:
        _step_all(episodes, actions, active)

    def push_egos(self, episodes: list[MacroEpisode], active: Mask, speed_m_s: float) -> None:
        _push_all(episodes, active, speed_m_s)

    def close(self) -> None:
        pass


@kernel(allocates=True)
def _step_all(episodes: list[MacroEpisode], actions: Array, active: Mask) -> None:
    """Step each active episode."""
    for env in range(len(active)):
        if active[env]:
            step_episode(episodes[env], actions[env])


@kernel(allocates=True)
def _push_all(episodes: list[MacroEpisode], active: Mask, speed_m_s: float) -> None:
    """Give the ego of each active episode a speed."""
    for env in range(len(active)):
        if active[env]:
            ego = episodes[env].world.bodies[EGO]
            ego.vx, ego.vy = speed_m_s * ego.shown_forward_x, speed_m_s * ego.shown_forward_y
            ego.vz, ego.speed_kmh = 0.0, 3.6 * speed_m_s


@kernel
def step_episode(episode: MacroEpisode, action: int) -> None:
    """Run the frames of one step."""
    bodies, ego = episode.world.bodies, episode.world.bodies[EGO]
    task.begin_step(episode, action)
    for _ in range(FRAMES_PER_STEP):
        task.control(episode)
        advance(bodies, episode.settings[0].physics_world_step_size, 1)
        ego.hit_car = ego.hit_obstacle = ego.hit_human = False
        note_touches(bodies, EGO)
        if task.end_frame(episode, ego.hit_car, ego.hit_obstacle):
            break
    task.end_step(episode)
