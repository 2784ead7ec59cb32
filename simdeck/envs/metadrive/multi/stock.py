"""The `metadrive` engine: MetaDrive's own multi-agent envs, with their ever new names dealt to seats."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from metadrive.component.pgblock.intersection import InterSection
from metadrive.component.pgblock.roundabout import Roundabout
from metadrive.component.pgblock.t_intersection import TInterSection
from panda3d.core import TransformState

from simdeck.core.batch import Mask
from simdeck.driving.simulator import Start
from simdeck.envs.metadrive.continuous.rewards import Ego
from simdeck.envs.metadrive.continuous.stock import ProceduralStockEnv, map_config, measure, stock_config
from simdeck.envs.metadrive.engines.managers import ParkingManager
from simdeck.envs.metadrive.engines.stock import quick_copies
from simdeck.envs.metadrive.multi import trips
from simdeck.envs.metadrive.multi.options import MultiOptions
from simdeck.envs.metadrive.multi.scenes import SCENES, TOLL_FLAGS
from simdeck.envs.metadrive.seeding import DEFAULT_LANE_WIDTH_M
from simdeck.kernels import Array, new_table

# The scenes have rewards and endings of their own, so these are MetaDrive's work.
_PASSED_ON = {
    *("num_agents", "allow_respawn", "delay_done", "use_lateral_reward"),
    *("driving_reward", "speed_reward", "success_reward"),
    *("out_of_road_penalty", "crash_vehicle_penalty", "crash_object_penalty", "crash_sidewalk_penalty"),
    *("out_of_road_cost", "crash_vehicle_cost", "crash_object_cost"),
    *("out_of_road_done", "out_of_route_done", "on_continuous_line_done", "on_broken_line_done"),
    *("crash_vehicle_done", "crash_object_done"),
}
_JUDGED = ("arrive_dest", "out_of_road", "crash", "cost", "step_reward")


class StockSimulator(ProceduralStockEnv):
    """The real engine of `metadrive_multi`."""

    def __init__(self, owner: object, options: MultiOptions) -> None:
        self._seat_count, self._repeats_entrances = options.num_agents, options.force_seed_spawn_manager
        self._mends_parking = options.scene == "parking_lot" and options.mend_parking
        self._after_lidar = TOLL_FLAGS if options.scene == "tollgate" else 0
        self.egos, self.seats = new_table(Ego, options.num_agents), new_table(trips.Seat, options.num_agents)
        self.outcomes, self.clock = self.seats, new_table(trips.Clock)[0]
        self._when_judged: Callable[[], None] | None = None
        self.seat_of: dict[str, int] = {}
        """By MetaDrive's name, for each car that drives or is a wreck."""
        super().__init__(owner, options, SCENES[options.scene].stock_class, _config(options))

    def start(self, starts: Mapping[int, Start], active: Mask, observations: Array) -> None:
        choice, noise_seed = starts[0]
        arms_m = {block: block.EXIT_PART_LENGTH for block in (TInterSection, InterSection, Roundabout)}
        try:
            by_name, _ = self._reset_stock(choice)
        finally:  # The scenes set these for good, which would change every later map.
            for block, length_m in arms_m.items():
                block.EXIT_PART_LENGTH = length_m
        self.egos[:], self.seats[:] = new_table(Ego), new_table(trips.Seat)
        self.clock, self.seat_of = new_table(trips.Clock)[0], {}
        self.egos["random_state"] = np.random.default_rng(noise_seed).integers(2**62, size=len(self.egos))
        self._seat_cars()
        self._observe({}, by_name, observations)

    def step(
        self,
        controls: Array,
        active: Mask,
        observations: Array,
        when_judged: Callable[[], None] | None = None,
    ) -> None:
        trips.begin_step(self.seats, self.clock)
        # MetaDrive seeds a new generator with this for each entrance that it chooses, or else the clock.
        steps = 0 if self._repeats_entrances else int(self.clock["steps"])
        self.stock._DEBUG_RANDOM_SEED = self._choice.traffic_seed + steps
        actions = {name: controls[self.seat_of[name]].tolist() for name in self.stock.agents}
        self._when_judged, drove = when_judged, dict(self.stock.agents)
        with quick_copies():
            by_name, *_ = self.stock.step(actions)
        TransformState.garbage_collect()
        timed_out = {name: seat for name, seat in self.seat_of.items() if self.seats["timed_out"][seat]}
        staying = self.stock.agents.keys() | self.stock.agent_manager.dying_agents.keys()
        self.seat_of = {name: seat for name, seat in self.seat_of.items() if name in staying}
        self._seat_cars()
        # A learner bootstraps from the last observation of a trip that has timed out.
        self._observe({name: (seat, drove[name]) for name, seat in timed_out.items()}, by_name, observations)

    def _controlled(self) -> Sequence[Any]:
        vehicles = self.stock.agents | self.stock.agent_manager.dying_agents
        by_seat = {seat: vehicles.get(name) for name, seat in self.seat_of.items()}
        return [by_seat.get(seat) for seat in range(self._seat_count)]

    def _start(self) -> None:
        super()._start()
        if self._mends_parking:
            self.stock.engine.update_manager("spawn_manager", ParkingManager())
        remove_finished = self.stock._after_vehicle_done

        def report_first(*results: Any) -> Any:
            self._report(*results[1:])
            if self._when_judged:
                self._when_judged()
            return remove_finished(*results)

        self.stock._after_vehicle_done = report_first

    def _clean_slate(self) -> None:
        super()._clean_slate()
        self.stock.engine.spawn_manager.seed(self._choice.traffic_seed)

    def _report(self, rewards: Any, terminated: Any, truncated: Any, infos: Any) -> None:
        for name, car in self.stock.agents.items():
            seat = self.seat_of[name]
            ego = self.egos[seat]
            measure(ego, car)
            for key in _JUDGED:
                ego[key] = infos[name][key]
            ego["steps"] += 1
            ego["total_cost"] += ego["cost"]
            ego["reward"], ego["terminated"] = rewards[name], terminated[name]
            ego["truncated"] = truncated[name] and not terminated[name]
            trips.report(self.seats[seat], ego)

    def _seat_cars(self) -> None:
        """Give each new car the first free seat."""
        for name, car in self.stock.agents.items():
            if name not in self.seat_of:
                seat = self.seat_of[name] = min(set(range(self._seat_count)) - set(self.seat_of.values()))
                random_state = self.egos["random_state"][seat]
                self.egos[seat], self.egos["random_state"][seat] = new_table(Ego)[0], random_state
                measure(self.egos[seat], car)
                trips.seat_new_car(self.seats[seat], self.egos[seat])
        trips.end_step(self.seats, self.clock, float(self._options.max_steps or np.inf))

    def _observe(
        self, leaving: dict[str, tuple[int, Any]], by_name: dict[str, Any], observations: Array
    ) -> None:
        """Write the observations of the cars that drive, and of these others, each with its seat."""
        seated = {name: (self.seat_of[name], car) for name, car in self.stock.agents.items()} | leaving
        observations[:] = 0
        if self._options.observation == "route":
            self._observe_routes(dict(seated.values()), observations)
            return
        for name, (seat, _) in seated.items():
            observation = self._with_noise(by_name[name], self.egos[seat], self._after_lidar)
            observations[seat, : len(observation)] = observation


def _config(options: MultiOptions) -> dict[str, Any]:
    lanes = {"lane_num": options.lanes, "lane_width": options.lane_width or DEFAULT_LANE_WIDTH_M}
    return {
        **stock_config(options),
        **options.model_dump(include=_PASSED_ON),
        "map_config": map_config(options) if options.scene == "procedural" else lanes,
        "horizon": options.max_steps,
        "truncate_as_terminate": False,
        "force_destroy": False,  # MetaDrive fails if a car enters in the step that destroys another.
        "force_seed_spawn_manager": True,
    }
