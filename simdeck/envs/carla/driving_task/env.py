"""`drive_carla`: the shared driving task on CARLA."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from simdeck.backend import reset_options
from simdeck.core.batch import Mask
from simdeck.driving.physics.carla_car import holding_throttle
from simdeck.driving.road_users import ABSENT
from simdeck.driving.simulator import Start
from simdeck.driving.task.birds_eye import RoadMap
from simdeck.driving.task.env import DrivingTask
from simdeck.driving.task.views import Views
from simdeck.envs.carla.driving_task.options import CarlaTaskOptions
from simdeck.envs.carla.options import CarlaOptions
from simdeck.envs.carla.record import RECORDS
from simdeck.envs.carla.scenarios.actor_specs import all_scenarios
from simdeck.envs.carla.scenarios.sampling import Draw, ScenarioSampler
from simdeck.errors import SimulatorError
from simdeck.kernels import Array, kernel

# With these, an action bends the path and changes the speed about as it does in MetaDrive's car.
_STEER_SHARE, _THROTTLE_SHARE = 0.85, 0.35


class Choice(NamedTuple):
    """The scenario and the weather of an episode, which `reset` takes as options."""

    scenario: str
    weather: str


class CarlaDrivingTask(DrivingTask):
    """The driving task in a CARLA town. `reset`'s options may choose the `scenario` and the `weather`.

    Args:
        options: The env's options, as a mapping or as keywords.
    """

    choice_keys = Choice._fields

    def __init__(
        self, options: CarlaTaskOptions | Mapping[str, Any] | None = None, /, **keywords: Any
    ) -> None:
        parsed = CarlaTaskOptions.parse(options, **keywords)
        RECORDS["drive_carla"].engine(parsed).require()
        self._of_world = parsed.of_simulator()
        in_order = self._of_world.scenario_order == "sequential"
        self._sampler = ScenarioSampler(all_scenarios(self._of_world), in_order)
        super().__init__(parsed)

    def open_engine(self, count: int) -> "_Towns":
        return _Towns(self._of_world, count)

    def draw_start(self, seed: int | None, options: dict[str, Any] | None) -> Start:
        self._seed(seed)
        scenario, weather, episode_seed = self._sampler.sample(seed, reset_options(options, Choice._fields))
        return Start(Choice(str(scenario.name), weather), episode_seed)


class _Towns:
    """A `TaskEngine` over the simulation of `carla_multi`, whose one actor is the ego."""

    def __init__(self, options: CarlaOptions, count: int) -> None:
        from simdeck.envs.carla.world.simulation import open_simulation

        self.simulation = open_simulation(options, count)
        self._episodes, self._has_server = self.simulation.episodes, options.engine != "native"
        self._scenarios = {scenario.name: scenario for scenario in all_scenarios(options)}
        self.saved, self.restore = self.simulation.saved, self.simulation.restore
        self.close, self.counters = self.simulation.close, self._episodes.hazard_counts

    @property
    def views(self) -> Views:
        return self._episodes.views(0)

    @property
    def scores(self) -> Any:
        return self._episodes.worlds.trips[:, 0]

    def start(self, starts: Mapping[int, Start], active: Mask) -> None:
        draws = {
            world: Draw(self._scenarios[choice.scenario], choice.weather, seed)
            for world, (choice, seed) in starts.items()
        }
        self.simulation.start(draws, active)

    def step(self, controls: Array, active: Mask) -> None:
        worlds = self._episodes.worlds
        if self._has_server and worlds.users["kind"][0, 0] == ABSENT:
            raise SimulatorError("the CARLA server has removed the car")
        _press_pedals(worlds.drivers, worlds.users, controls, active)
        self.simulation.step(active)
        self.simulation.wait_for_sensors()

    def roads(self, world: int) -> RoadMap:
        roads: RoadMap = self._episodes.setups[world].graph.survey.roads
        return roads


@kernel
def _press_pedals(drivers: Array, users: Array, controls: Array, active: Mask) -> None:
    """Turn the task's steer and throttle into those of CARLA's car."""
    for world in range(len(active)):
        if active[world]:
            driver, steer, throttle = drivers[world, 0], controls[world, 0], controls[world, 1]
            pedal = (_THROTTLE_SHARE if throttle > 0 else 1.0) * throttle
            driver.throttle = max(holding_throttle(users[world, 0].speed_m_s) + pedal, -1.0)
            driver.steer = _STEER_SHARE * steer
