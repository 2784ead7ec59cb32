"""One connection to a server: its town, its clock, and the actors that we have put there."""

import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from typing import Any, get_args

import carla
from filelock import Timeout

from simdeck.envs.carla.driving.road_graph import RoadGraph
from simdeck.envs.carla.opendrive.files import UNREADABLE, town_text
from simdeck.envs.carla.options import CarlaOptions
from simdeck.envs.carla.scenarios.model import Scenario, WeatherParameter, town_name
from simdeck.envs.carla.sensors.base import ServerSensor
from simdeck.envs.carla.server.collisions import Collisions
from simdeck.envs.carla.server.launch import Server
from simdeck.envs.carla.server.lights import Lights
from simdeck.envs.carla.server.locks import user_lock
from simdeck.envs.carla.server.traffic_manager import TrafficManager, deadlock_guard
from simdeck.errors import ConfigError, SimulatorError, did_you_mean

_DRAIN_TIMEOUT_S = 1.0
_FIRST_WAIT_FOR_IMAGE_S = 0.25


def _check_versions(client: str, server: str) -> None:
    """Calls differ between releases. A build from source may be named by a hash, and may work."""
    mismatch = f"the carla client is version {client} and the server is {server}"
    ours, theirs = (re.match(r"\d+\.\d+\.\d+", each) for each in (client, server))
    if ours and theirs and ours[0] != theirs[0]:
        raise SimulatorError(f"{mismatch}; both must be {ours[0]}")
    if client != server:
        warnings.warn(mismatch, stacklevel=3)


class Session:
    """One client's connection to a server, with the town, the clock and the actors that it has spawned.

    Any call may raise the client's `RuntimeError`. After that, only `disconnect` is of use.
    """

    town: RoadGraph
    lights: Lights
    is_generated: bool
    """Whether the server has built the town from an OpenDRIVE file."""

    def __init__(self, server: Server, options: CarlaOptions) -> None:
        self._options = options
        self._rendering = False
        self.client = server.connect()
        self._restorer = server.restorer
        self._role_name = self._restorer.role_name if self._restorer else "simdeck"
        self._town_name: str | None = None
        self._actor_ids: list[int] = []
        self._sensors: dict[int, tuple[Any, ServerSensor | Collisions]] = {}
        self.manager: TrafficManager | None = None
        self._set_timeout(options.server.start_timeout_s)
        _check_versions(self.client.get_client_version(), self.client.get_server_version())
        self.world = self.client.get_world()
        self._running = True

    def clear(self, name: str, rendering: bool) -> None:
        """Empty the world, stop its clock, and load the town unless it is there."""
        self.pause()
        if self._town_name is not None:
            self.destroy(self._actor_ids)
            self.lights.release()
        if rendering != self._rendering:
            self._rendering = rendering
            self._set_clock(running=False)
        if name != self._town_name:
            self._load(name)

    def start(self) -> None:
        """End the set-up of an episode."""
        self._set_timeout(self._options.server.timeout_s)
        if not self._options.sync_server:
            self._set_clock(running=True)

    def pause(self) -> None:
        if self._running:
            self._set_clock(running=False)

    @contextmanager
    def paused(self) -> Iterator[None]:
        self.pause()
        yield
        self.start()

    def advance(self, commands: Sequence[Any] = ()) -> Any:
        """Apply the commands, and return the next frame's snapshot."""
        if commands:
            # Unreal serves calls on several threads, so an unanswered batch could be overtaken by the tick.
            self.client.apply_batch_sync(commands)
        if self._running:
            return self.world.wait_for_tick(self.timeout_s)
        with self._ticking():
            self.world.tick(self.timeout_s)
        return self.world.get_snapshot()

    def set_weather(self, name: str, scenario: Scenario) -> None:
        """One of CARLA's presets. If it is the scenario's own, it has the scenario's changes."""
        preset, weather = getattr(carla.WeatherParameters, name), carla.WeatherParameters()
        changes = scenario.weather_parameters if name in scenario.weathers else {}
        for key in get_args(WeatherParameter):
            setattr(weather, key, changes.get(key, getattr(preset, key)))
        self.world.set_weather(weather)

    def matching(self, pattern: str) -> list[str]:
        return sorted(each.id for each in self.blueprints.filter(pattern))

    def blueprint(self, name: str, hero: bool = False) -> Any:
        return self._labelled(name, role_name=self._role_name + "-hero" * hero)

    def spawn(self, requests: Sequence[tuple[Any, Any]]) -> list[Any]:
        """For each blueprint and transform, the new actor or the server's reason for refusing."""
        replies = self.client.apply_batch_sync([carla.command.SpawnActor(*request) for request in requests])
        spawned = [reply.actor_id for reply in replies if not reply.error]
        self._actor_ids += spawned
        actors = {actor.id: actor for actor in self.world.get_actors(spawned)}
        return [reply.error or actors[reply.actor_id] for reply in replies]

    def add_sensor(self, name: str, reader: ServerSensor | Collisions, *place: Any, **attributes: Any) -> int:
        """`place` is a transform, and for an attached sensor its parent and the kind of attachment."""
        sensor = self.world.spawn_actor(self._labelled(name, **attributes), *place)
        self._actor_ids.append(sensor.id)
        sensor.listen(reader.receive)
        self._sensors[sensor.id] = sensor, reader
        return int(sensor.id)

    def warm_up(self) -> None:
        """Tick until every sensor delivers. `listen` returns before its stream is connected."""
        sensors = [reader for _, reader in self._sensors.values() if isinstance(reader, ServerSensor)]
        wait_s = min(_FIRST_WAIT_FOR_IMAGE_S, self.timeout_s)
        waited_s = 0.0
        while waited_s < self.timeout_s:
            frame = self.advance().frame
            if all(sensor.has(frame, wait_s) for sensor in sensors):
                return
            waited_s += wait_s
            wait_s = min(2 * wait_s, self.timeout_s - waited_s)
        raise RuntimeError(f"the sensors sent nothing within {self.timeout_s:g} s")

    def destroy(self, actor_ids: Sequence[int]) -> None:
        """The clock must be paused."""
        removed = sorted(actor_ids, reverse=True)  # Sensors before their parents.
        self._stop_sensors(removed, _DRAIN_TIMEOUT_S)
        if self.manager is not None:
            self.manager.release(removed)
        if removed:
            self.client.apply_batch_sync([carla.command.DestroyActor(actor_id) for actor_id in removed])
        self._actor_ids = [actor_id for actor_id in self._actor_ids if actor_id not in removed]

    def disconnect(self, alive: bool) -> None:
        """Stop the client's streams and threads. The actors stay in the world."""
        try:
            if alive:
                self.pause()
        finally:
            self._stop_sensors(list(self._sensors), _DRAIN_TIMEOUT_S if alive else 0.0)
            self._stop_manager()

    def _stop_sensors(self, actor_ids: Sequence[int], timeout_s: float) -> None:
        for actor_id in actor_ids:
            sensor, reader = self._sensors.pop(actor_id, (None, None))
            # The client aborts if a sensor stops while a frame is in flight.
            if isinstance(reader, ServerSensor) and not reader.has(
                self.world.get_snapshot().frame, timeout_s
            ):
                timeout_s = 0.0
            if sensor is not None:
                sensor.stop()

    def _load(self, name: str) -> None:
        self._set_timeout(self._options.server.start_timeout_s)
        self._stop_manager()  # One that is left running attaches itself to the next town.
        self._town_name = None
        if town_name(self.world.get_map().name) != name:
            # The clock is paused, and stays so: the client can crash if a frame arrives during a load.
            self.world = self._new_world(name)
        with self._shared_files():
            self.world.tick(self.timeout_s)
        roads = self.world.get_map()
        self.town, self.is_generated = RoadGraph(roads), town_name(roads.name) == "OpenDriveMap"
        self.lights = Lights(self.world, self.town, self._restorer)
        self.blueprints = self.world.get_blueprint_library()
        self.blueprint_ids = [each.id for each in self.blueprints]
        if self._options.autopilot == "traffic_manager":
            self.manager = TrafficManager(self.client)
        self._town_name = name

    def _new_world(self, name: str) -> Any:
        available = sorted(map(town_name, self.client.get_available_maps()))
        if name in available:
            try:
                return self.client.load_world(name, reset_settings=False)
            except RuntimeError as error:
                if UNREADABLE in str(error):  # From the stand-in, which reads maps_dir itself.
                    raise ConfigError(str(error).partition(": ")[2]) from None
                raise
        text = town_text(self._options.maps_dir, name)
        if text is None:
            hint = did_you_mean(name, available) or f"; it has {', '.join(available)}"
            raise ConfigError(f"there is no {name}.xodr in maps_dir, and the server has no such town{hint}")
        open_roads = carla.OpendriveGenerationParameters(wall_height=0.0)
        with self._shared_files():
            return self.client.generate_opendrive_world(text, open_roads, reset_settings=False)

    @contextmanager
    def _shared_files(self) -> Iterator[None]:
        """Servers write a generated town to one file, and clients fill one cache at their first tick."""
        with ExitStack() as held:
            if self._options.engine != "standin":
                with suppress(Timeout):
                    held.enter_context(user_lock("town files").acquire(timeout=self.timeout_s))
            yield

    def _labelled(self, name: str, **attributes: Any) -> Any:
        try:
            blueprint = self.blueprints.find(name)
        except IndexError:
            raise ConfigError(f"the server has no blueprint {name}") from None
        for key, value in {"role_name": self._role_name, **attributes}.items():
            if not blueprint.has_attribute(key):
                hint = did_you_mean(key, [each.id for each in blueprint])
                raise ConfigError(f"this server's {name} has no attribute {key}{hint}")
            try:
                blueprint.set_attribute(key, str(value))
            except RuntimeError as error:
                raise ConfigError(f"{name}: {key} cannot be {value!r}: {error}") from None
        if blueprint.has_attribute("is_invincible"):  # Or else a walker reports no collisions.
            blueprint.set_attribute("is_invincible", "false")
        return blueprint

    def _set_clock(self, running: bool) -> None:
        settings = self.world.get_settings()
        settings.synchronous_mode = not running
        settings.fixed_delta_seconds = None if running else self._options.fixed_delta_seconds
        settings.no_rendering_mode = not self._rendering
        with self._ticking():
            self.world.apply_settings(settings, self.timeout_s)
        self._running = running
        if self.manager is not None:
            self.manager.set_synchronous(not running)

    def _ticking(self) -> AbstractContextManager[None]:
        if self.manager is None or self._running:
            return nullcontext()
        return deadlock_guard(self.manager.port, self.world)

    def _set_timeout(self, timeout_s: float) -> None:
        self.timeout_s = timeout_s
        self.client.set_timeout(timeout_s)

    def _stop_manager(self) -> None:
        manager, self.manager = self.manager, None
        if manager is not None:
            manager.shut_down()
