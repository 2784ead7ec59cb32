"""The options of `metadrive`."""

from typing import Literal

from pydantic import Field

from simdeck.envs.metadrive.options import MAX_SEED, Amount, DrivingOptions


class ContinuousOptions(DrivingOptions):
    """The options of `metadrive`. Names and defaults are MetaDrive's, but for the time limit."""

    engine: Literal["metadrive"] = "metadrive"
    """The simulator itself."""
    map: int | str = 3
    """A count of random blocks, or their letters: S straight, C curve, r on-ramp, R off-ramp,
    X intersection, T T-junction, O roundabout."""
    num_scenarios: int = Field(1, ge=1, le=MAX_SEED // 2)
    """How many maps, from `start_seed` on, a reset draws from."""
    random_lane_num: bool = False
    """Each map draws 2-3 lanes."""
    random_lane_width: bool = False
    """Each map draws a lane width of 3-4.5 m."""
    traffic_density: float = Field(0.1, ge=0, le=1)
    """The share of 10 m slots that hold a car."""
    traffic_mode: Literal["trigger", "respawn", "hybrid"] = "trigger"
    """`trigger`: a block's cars wait until the ego nears it. `respawn`: cars enter at the map's entrances,
    again and again. `hybrid`: `trigger`, with re-entry."""
    random_traffic: bool = False
    """Each reset draws new traffic. If false, a map always has the same."""
    crash_vehicle_penalty: Amount = 5.0
    """Its negative replaces the step's reward on hitting a vehicle."""
    use_lateral_reward: bool = False
    """Scale the reward for distance from 1 at the lane's centre to 0 at its edge."""
    out_of_route_done: bool = False
    """End the episode on leaving the route, rather than on touching a solid line."""
    crash_vehicle_done: bool = True
    """End the episode on hitting a vehicle."""
    crash_object_done: bool = True
    """End the episode on hitting an object."""
    decision_repeat: int = Field(5, ge=1, le=100)
    """Physics frames in a step."""
    physics_world_step_size: float = Field(0.02, ge=0.005, le=0.05)
    """Seconds in a physics frame."""
    max_steps: int | None = Field(1000, ge=1)
    """The episode is truncated after this many steps; null for no limit."""
