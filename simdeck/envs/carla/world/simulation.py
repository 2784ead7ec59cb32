"""The base class of the engines: a batch of episodes, and the sensors of their actors."""

from collections.abc import Mapping
from typing import Any

from simdeck.core.batch import Mask
from simdeck.envs.carla.actor_options import ActorSpec
from simdeck.envs.carla.hazards.kinds import playable_kinds
from simdeck.envs.carla.opendrive.files import find_town_file
from simdeck.envs.carla.options import CarlaOptions
from simdeck.envs.carla.scenarios.actor_specs import actor_specs, all_scenarios
from simdeck.envs.carla.scenarios.builtin import DEMO_TOWN
from simdeck.envs.carla.scenarios.model import Scenario
from simdeck.envs.carla.scenarios.sampling import Draw
from simdeck.envs.carla.sensors.base import ClientSensor, Sensor, ServerSensor, make_sensor
from simdeck.envs.carla.sensors.options import KINDS, NEEDS_SERVER
from simdeck.envs.carla.world.episodes import Episodes
from simdeck.errors import ConfigError

Sensors = dict[str, dict[str, Sensor]]
"""By actor, and then by the sensor's name."""


class Simulation:
    """So many worlds, which `native` moves itself, or one that a server moves."""

    def __init__(self, options: CarlaOptions, count: int) -> None:
        _check_towns(options)
        self.options, self.specs = options, actor_specs(options)
        kinds = playable_kinds(options, all_scenarios(options))
        self.episodes = Episodes(self.specs, options.fixed_delta_seconds, count, kinds)
        self.blank_sensors = {name: _sensors_of(spec, options) for name, spec in self.specs.items()}
        """One of each actor's sensors, which belongs to no episode."""
        self.sensors: list[Sensors] = [{} for _ in range(count)]
        """Those of each world's episode that anything reads."""

    def start(self, draws: Mapping[int, Draw], active: Mask) -> None:
        """Begin an episode in each active world. Raises `ConfigError` if a scenario does not fit its town."""
        raise NotImplementedError

    def step(self, active: Mask) -> None:
        """Apply every control, advance by one tick, and measure."""
        raise NotImplementedError

    def wait_for_sensors(self) -> None:
        """End a step. What is done between `step` and this is done while a server renders."""

    def stop_finished(self) -> None:
        """Do what a server needs for the actors whose trips have just ended."""

    def read(self, sensor: Sensor, world: int, row: int) -> Any:
        """A sensor's observation of this step."""
        return sensor.from_world(self.episodes, world, row)

    def saved(self, world: int) -> Any:
        """A world's episode, for `restore` on another simulation with the same options."""
        return self.episodes.saved(world), self.sensors[world]

    def restore(self, world: int, saved: Any) -> None:
        self.episodes.restore(world, saved[0])
        self.sensors[world] = saved[1]

    def close(self) -> None:
        """Free what it holds besides memory, until the next start."""

    def _new_sensors(self, scenario: Scenario, reuse: bool) -> Sensors:
        """With `reuse`, the built-in ones are the blank ones, since they remember nothing."""
        return {
            name: {
                key: blank if reuse and blank.options.type in KINDS else make_sensor(blank.options)
                for key, blank in self.blank_sensors[name].items()
            }
            for name in scenario.actors
            if self.specs[name].is_watched(self.options.render_mode)
        }


def _check_towns(options: CarlaOptions) -> None:
    if options.maps_dir is not None and not options.maps_dir.is_dir():
        raise ConfigError(f"maps_dir: there is no folder {options.maps_dir}")
    if options.engine in ("standin", "native"):
        for town in sorted({scenario.map for scenario in all_scenarios(options)} - {DEMO_TOWN}):
            if find_town_file(options.maps_dir, town) is None:
                raise ConfigError(f"maps_dir: {options.maps_dir} has no {town}.xodr or {town}.xodr.gz")


def _sensors_of(spec: ActorSpec, options: CarlaOptions) -> dict[str, Sensor]:
    sensors = {key: make_sensor(each) for key, each in spec.all_sensors.items()}
    for sensor in sensors.values():
        kind = sensor.options.type
        if isinstance(sensor, ClientSensor) and not spec.moves:
            raise ConfigError(f"{spec.name} does not move, so it can have no sensor that the client computes")
        if options.engine == "native" and isinstance(sensor, ServerSensor) and kind not in KINDS:
            raise ConfigError(f"{spec.name}: the sensor {kind} {NEEDS_SERVER}")
    return sensors


def open_simulation(options: CarlaOptions, count: int) -> Simulation:
    """The simulation of the options' engine. It imports CARLA's client."""
    if options.engine == "native":
        from simdeck.envs.carla.native.simulation import NativeSimulation

        return NativeSimulation(options, count)
    from simdeck.envs.carla.server.simulation import ServerSimulation

    return ServerSimulation(options)
