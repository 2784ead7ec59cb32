"""The calls that the stand-in answers. Each public method is named and shaped as on CARLA's wire."""

import logging
from typing import Any

from simdeck.driving.physics.vectors import ZERO
from simdeck.standins.carla import RefusedError
from simdeck.standins.carla.geometry import Pose, checked
from simdeck.standins.carla.protocol.wire import VERSION, WORLD_STREAM_ID
from simdeck.standins.carla.rendering.weather import Weather
from simdeck.standins.carla.simulation.actors import Actor, Body, Vehicle, Walker
from simdeck.standins.carla.simulation.blueprints import BLUEPRINTS
from simdeck.standins.carla.simulation.lights import Colour, Light
from simdeck.standins.carla.simulation.simulator import Settings, Simulator
from simdeck.standins.carla.simulation.world import World

Fields = list[Any]
_log = logging.getLogger(__name__)

# The batch commands in the order of their indices, with the call that does the same.
_COMMANDS = (
    "spawn_actor_with_parent", "destroy_actor", "apply_control_to_vehicle",
    "apply_ackermann_control_to_vehicle", "apply_control_to_walker", "apply_physics_control",
    "set_actor_transform", "set_walker_state", "set_actor_target_velocity",
    "set_actor_target_angular_velocity", "add_actor_impulse", "add_actor_force", "add_actor_angular_impulse",
    "add_actor_torque", "set_actor_simulate_physics", "set_actor_enable_gravity", "set_actor_autopilot",
    "show_vehicle_debug_telemetry", "set_vehicle_light_state", "set_actor_location", "console_command",
    "set_traffic_light_state",
)  # fmt: skip
_SPAWN = 0


def answer(calls: "Calls", name: str, arguments: Fields) -> Any:
    """The reply to a request, with a refusal in the form that the client raises."""
    if name == "apply_batch":
        return _batch(calls, *arguments)
    try:
        result = _call(calls, name, arguments)
    except RefusedError as error:
        return _refusal(name, error)
    return [[False]] if result is None else [[1, result]]


def _call(calls: "Calls", name: str, arguments: Fields) -> Any:
    if name not in _SUPPORTED:
        raise RefusedError("the CARLA stand-in does not support this call")
    try:
        return getattr(calls, name)(*arguments)
    except (TypeError, ValueError) as error:
        raise RefusedError(f"the arguments are not what CARLA {VERSION} takes: {error}") from error


def _refusal(name: str, error: RefusedError) -> Fields:
    text = f"{name}: {error}"
    _log.warning(text)  # The client does not wait for the replies to most setters.
    return [[0, [text]]]


def _batch(calls: "Calls", commands: Fields, tick: bool) -> Fields:
    replies = [_command(calls, *command[0]) for command in commands]
    if tick:
        calls.tick_cue()
    return replies


def _command(calls: "Calls", index: int, arguments: Fields) -> Fields:
    name = _COMMANDS[index]
    try:
        if index != _SPAWN:
            if _call(calls, name, arguments) is False:
                raise RefusedError(f"actor {arguments[0]} not found")
            return [[1, arguments[0]]]
        description, transform, (has_parent, *parent), *mount, afterwards = arguments
        actor_id = _call(calls, name, [description, transform, parent[0] if has_parent else None, *mount])[0]
    except RefusedError as error:
        return _refusal(name, error)
    for ((later, fields),) in afterwards:
        placed = [*fields[:2], [True, actor_id], *fields[3:]] if later == _SPAWN else [actor_id, *fields[1:]]
        _command(calls, later, placed)
    return [[1, actor_id]]


def _pose(transform: Fields) -> Pose:
    location, rotation = transform
    return Pose(*checked(*map(float, location), *map(float, rotation)))


class Calls:
    """The RPC methods that the stand-in supports."""

    def __init__(self, simulator: Simulator) -> None:
        self._simulator = simulator

    @property
    def _world(self) -> World:
        return self._simulator.world

    # The server and its towns.

    def version(self) -> str:
        return VERSION

    def get_available_maps(self) -> list[str]:
        return [f"/Game/Carla/Maps/{name}" for name in self._simulator.towns.names()]

    def load_new_episode(self, name: str, reset_settings: bool, _layers: int) -> None:
        self._simulator.load(name.rpartition("/")[2] or self._world.town.name, reset_settings)

    def copy_opendrive_to_file(self, opendrive: str, _mesh_parameters: Fields) -> None:
        self._simulator.towns.generated = opendrive

    def get_map_info(self) -> Fields:
        town = self._world.town
        return [f"Carla/Maps/{town.name}", [[pose[:3], pose[3:]] for pose in town.spawn_points]]

    def get_map_data(self) -> str:
        return self._world.town.opendrive

    def get_required_files(self, _folder: str) -> Fields:
        return []

    # The episode.

    def get_episode_info(self) -> Fields:
        return [self._world.episode, [self._simulator.streams.token(WORLD_STREAM_ID)]]

    def get_sensor_token(self, stream_id: int) -> Fields:
        if stream_id in self._world.actors:
            self._simulator.streams.expect(stream_id)
        return [self._simulator.streams.token(stream_id)]

    def get_episode_settings(self) -> Settings:
        return self._simulator.settings

    def set_episode_settings(self, settings: Fields) -> int:
        return self._simulator.configure(Settings(*settings))

    def tick_cue(self) -> int:
        return self._simulator.tick()

    def get_weather_parameters(self) -> Weather:
        return self._world.weather

    def set_weather_parameters(self, weather: Fields) -> None:
        self._world.set_weather(Weather(*checked(*weather)))

    def query_lights_state(self, _client: str) -> Fields:
        """Street lamps, of which there are none."""
        return []

    def update_lights_state(self, _client: str, _lamps: Fields, _leaving: bool) -> None:
        """Every client sends this as it leaves."""

    # Actors.

    def get_actor_definitions(self) -> Fields:
        return [blueprint.definition(uid) for uid, blueprint in enumerate(BLUEPRINTS.values(), 1)]

    def get_spectator(self) -> Fields:
        return self._world.spectator.describe()

    def get_actors_by_id(self, actor_ids: list[int]) -> Fields:
        actors = self._world.actors
        return [self._world.describe(actors[each]) for each in actor_ids if each in actors]

    def spawn_actor(self, description: Fields, transform: Fields) -> Fields:
        return self.spawn_actor_with_parent(description, transform, None, 0, "")

    def spawn_actor_with_parent(
        self, description: Fields, transform: Fields, parent_id: int | None, attachment: int, socket: str
    ) -> Fields:
        if socket:
            raise RefusedError(f"the stand-in's actors have no sockets, so none named {socket}")
        _, name, attributes = description
        parent = None if parent_id is None else self._world.find(parent_id, Actor)
        on_arm = parent is not None and attachment != 0
        return self._world.describe(self._world.spawn(name, attributes, _pose(transform), parent, on_arm))

    def destroy_actor(self, actor_id: int) -> bool:
        actor = self._world.actors.get(actor_id)
        if actor:
            self._world.destroy(actor)
        return actor is not None

    def get_actor_bounding_box(self, actor_id: int) -> Fields:
        # The Traffic Manager may ask about an actor just destroyed, and an error would abort its process.
        actor = self._world.actors.get(actor_id)
        return actor.bounding_box() if actor else [ZERO, ZERO, ZERO, actor_id]

    def set_actor_simulate_physics(self, actor_id: int, enabled: bool) -> None:
        body = self._world.find(actor_id, Actor)
        if isinstance(body, Body):
            body.simulated = enabled
            if not enabled:
                body.mover["speed_m_s"] = 0.0

    def set_actor_transform(self, actor_id: int, transform: Fields) -> None:
        self._world.find(actor_id, Actor).place(_pose(transform))

    def set_actor_location(self, actor_id: int, location: Fields) -> None:
        actor = self._world.find(actor_id, Actor)
        actor.place(_pose([location, actor.pose[3:]]))

    def set_actor_target_velocity(self, actor_id: int, velocity: Fields) -> None:
        x, y, z = checked(*velocity)
        self._world.find(actor_id, Body).set_velocity((x, y, z))

    def set_actor_target_angular_velocity(self, actor_id: int, velocity: Fields) -> None:
        self._world.find(actor_id, Body)
        if any(velocity):
            raise RefusedError("the stand-in's bodies turn only by steering, so the value must be zero")

    def apply_control_to_vehicle(self, actor_id: int, control: Fields) -> None:
        self._world.find(actor_id, Vehicle).apply(control)

    def apply_control_to_walker(self, actor_id: int, control: Fields) -> None:
        self._world.find(actor_id, Walker).apply(control)

    def get_physics_control(self, actor_id: int) -> Fields:
        return self._world.find(actor_id, Vehicle).physics()

    def get_vehicle_light_state(self, actor_id: int) -> Fields:
        return [self._world.find(actor_id, Vehicle).lamps]

    def set_vehicle_light_state(self, actor_id: int, lamps: Fields | int) -> None:
        """A call wraps the flags in a list, and a batch command does not."""
        self._world.find(actor_id, Vehicle).lamps = lamps if isinstance(lamps, int) else lamps[0]

    def get_vehicle_light_states(self) -> Fields:
        return [[vehicle.id, vehicle.lamps] for vehicle in self._world.every(Vehicle)]

    # Traffic lights.

    def set_traffic_light_state(self, actor_id: int, colour: int) -> None:
        self._world.find(actor_id, Light).colour = Colour(colour)

    def set_traffic_light_green_time(self, actor_id: int, seconds: float) -> None:
        self._world.find(actor_id, Light).set_time(Colour.GREEN, seconds)

    def set_traffic_light_yellow_time(self, actor_id: int, seconds: float) -> None:
        self._world.find(actor_id, Light).set_time(Colour.YELLOW, seconds)

    def set_traffic_light_red_time(self, actor_id: int, seconds: float) -> None:
        self._world.find(actor_id, Light).set_time(Colour.RED, seconds)

    def get_group_traffic_lights(self, actor_id: int) -> list[int]:
        return [light.id for light in self._world.find(actor_id, Light).group.lights]

    def reset_traffic_light_group(self, actor_id: int) -> None:
        self._world.find(actor_id, Light).group.reset()

    def reset_all_traffic_lights(self) -> None:
        for group in self._world.lights.groups:
            group.reset()

    def freeze_all_traffic_lights(self, frozen: bool) -> None:
        for group in self._world.lights.groups:
            group.frozen = frozen

    # The Traffic Manager runs in a client. The server only tells other clients where.

    def set_actor_autopilot(self, actor_id: int, _enabled: bool) -> None:
        self._world.find(actor_id, Vehicle)

    def is_traffic_manager_running(self, port: int) -> bool:
        return port in self._simulator.traffic_managers

    def get_traffic_manager_running(self, port: int) -> Fields:
        host = self._simulator.traffic_managers.get(port)
        return ["", 0] if host is None else [host, port]

    def add_traffic_manager_running(self, address: Fields) -> bool:
        host, port = address
        self._simulator.traffic_managers[port] = host
        return True

    def destroy_traffic_manager(self, port: int) -> bool:
        return self._simulator.traffic_managers.pop(port, None) is not None


_SUPPORTED = frozenset(name for name in vars(Calls) if not name.startswith("_"))
