"""What every MetaDrive env reports of a controlled car, and what MetaDrive charges for a failure."""

from typing import Protocol

from simdeck.kernels import Int64, inner

INFO_KEYS = (
    *("speed_kmh", "distance_m", "lane", "lateral_m", "lane_width_m", "arrive_dest", "out_of_road"),
    *("crash_vehicle", "crash_object", "crash_human", "crash_building", "crash"),
    *("step_reward", "cost", "total_cost"),
)


class Outcome(Protocol):
    """A controlled car after a step. `Measurements` explains the fields."""

    speed_kmh: float
    distance_m: float
    lane: Int64
    lateral_m: float
    lane_width_m: float
    route_completion: float
    step_reward: float
    reward: float
    cost: float
    total_cost: float
    hazards_met: Int64
    arrive_dest: bool
    out_of_road: bool
    crash_vehicle: bool
    crash_object: bool
    crash_human: bool
    crash_building: bool
    crash_sidewalk: bool
    crash: bool
    terminated: bool
    truncated: bool


class Stakes(Protocol):
    """The options that every reward reads."""

    driving_reward: float
    success_reward: float
    out_of_road_penalty: float
    crash_vehicle_penalty: float
    crash_object_penalty: float
    out_of_road_cost: float
    crash_vehicle_cost: float
    crash_object_cost: float
    max_steps: float


@inner
def settle(outcome: Outcome, stakes: Stakes) -> None:
    """Fill in the cost, and the reward: that of arriving or of the worst failure, or else `step_reward`."""
    outcome.reward, outcome.cost = outcome.step_reward, 0.0
    if outcome.out_of_road:
        outcome.reward, outcome.cost = -stakes.out_of_road_penalty, stakes.out_of_road_cost
    elif outcome.crash_vehicle or outcome.crash_human:
        outcome.reward, outcome.cost = -stakes.crash_vehicle_penalty, stakes.crash_vehicle_cost
    elif outcome.crash_object:
        outcome.reward, outcome.cost = -stakes.crash_object_penalty, stakes.crash_object_cost
    if outcome.arrive_dest:
        outcome.reward = stakes.success_reward
