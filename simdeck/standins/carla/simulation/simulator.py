"""What outlasts an episode: the settings, the counters and the clock of an asynchronous world."""

import time
from itertools import count
from typing import NamedTuple

from simdeck.envs.carla.opendrive import demo_town
from simdeck.standins.carla import RefusedError
from simdeck.standins.carla.protocol.streams import Streams
from simdeck.standins.carla.protocol.wire import WORLD_STREAM_ID
from simdeck.standins.carla.simulation.world import World
from simdeck.standins.carla.towns.town import TownLibrary

_FREE_STEP_S = 0.025
_LONGEST_FREE_STEP_S = 0.1
_STEPS_S = (1e-4, 1.0)
_DRAIN_S = 0.05
_REJOIN_S = 2.0


class Settings(NamedTuple):
    """carla.WorldSettings. Only the first three mean anything here."""

    synchronous: bool = False
    no_rendering: bool = False
    fixed_step: tuple[bool] | tuple[bool, float] = (False,)
    substepping: bool = True
    max_substep_s: float = 0.01
    max_substeps: int = 10
    max_culling_m: float = 0.0
    deterministic_ragdolls: bool = False
    tile_stream_m: float = 3000.0
    actor_active_m: float = 2000.0
    spectator_as_ego: bool = True

    @property
    def fixed_step_s(self) -> float | None:
        return self.fixed_step[-1] if self.fixed_step[0] else None


class Graphics(NamedTuple):
    """What the command line says about rendering."""

    enabled: bool = True
    delay_s: float = 0.0
    """How long each frame's images take. As in Unreal, no call is answered meanwhile."""


class Simulator:
    """The server's settings and clock, and its current world."""

    def __init__(self, towns: TownLibrary, streams: Streams, graphics: Graphics) -> None:
        self.towns, self.streams = towns, streams
        self._graphics = graphics
        self.settings = Settings()
        self.traffic_managers: dict[int, str] = {}
        self._ids = count(WORLD_STREAM_ID + 1)
        # A client tells episodes apart by id, also those of an earlier server on the same port.
        self.world = World(towns.load(demo_town.NAME), time.time_ns(), 1, self._ids, streams)
        self._rejoin_by = self._ticked_at = time.monotonic()

    def load(self, name: str, reset_settings: bool) -> None:
        town = self.towns.load(name)
        if reset_settings:
            self.settings = Settings()
        self.world = World(town, self.world.episode + 1, self.world.frame + 1, self._ids, self.streams)
        # The client drops its world stream on our reply, and crashes if a message is arriving then.
        # So the last one gets time to arrive, and no other is sent until the client is back.
        time.sleep(_DRAIN_S)
        self._rejoin_by = time.monotonic() + _REJOIN_S

    def configure(self, settings: Settings) -> int:
        step_s, (shortest, longest) = settings.fixed_step_s, _STEPS_S
        if step_s is not None and not shortest <= step_s <= longest:
            raise RefusedError(f"fixed_delta_seconds is between {shortest:g} and {longest:g}, not {step_s:g}")
        self.settings = settings
        return self.tick()

    def tick(self) -> int:
        now = time.monotonic()
        passed_s = min(max(now - self._ticked_at, _STEPS_S[0]), _LONGEST_FREE_STEP_S)
        self._ticked_at = now
        self.world.tick(
            self.settings.fixed_step_s or passed_s, self._graphics.enabled and not self.settings.no_rendering
        )
        return self.world.frame

    def send_images(self) -> None:
        self.world.send_images(self._graphics.delay_s)

    def run_freely(self) -> float | None:
        """Tick an asynchronous world in real time, while a client watches. Gives the seconds to the next."""
        if self.settings.synchronous or not self.streams.wanted(WORLD_STREAM_ID):
            return None
        period_s = self.settings.fixed_step_s or _FREE_STEP_S
        due = max(self._ticked_at + period_s, 0.0 if self.streams.joined else self._rejoin_by)
        if time.monotonic() >= due:
            self.tick()
            self.send_images()
            due = self._ticked_at + period_s
        return max(due - time.monotonic(), 0.0)
