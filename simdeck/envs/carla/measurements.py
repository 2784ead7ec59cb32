"""What is known of an actor at one step."""

from typing import Any, NamedTuple, Self

COMMANDS = ("REACH_GOAL", "GO_STRAIGHT", "TURN_RIGHT", "TURN_LEFT", "LANE_FOLLOW")
"""The route's commands, in the order of their numbers in an observation."""
REACH_GOAL, GO_STRAIGHT, TURN_RIGHT, TURN_LEFT, LANE_FOLLOW = COMMANDS


class Measurements(NamedTuple):
    """What a reward is computed from, and what `info` holds. Metres, seconds and degrees.

    >>> def progress(previous: Measurements, current: Measurements) -> float:
    ...     return previous.distance_to_goal - current.distance_to_goal
    >>> progress(Measurements(distance_to_goal=9.0), Measurements(distance_to_goal=8.5))
    0.5
    """

    step: int = 0
    x: float = 0.0
    y: float = 0.0
    z: float = 0.0
    pitch: float = 0.0
    yaw: float = 0.0
    roll: float = 0.0
    forward_speed: float = 0.0
    distance_to_goal: float = 0.0
    distance_to_goal_euclidean: float = 0.0
    next_command: str = LANE_FOLLOW
    reached_goal: bool = False
    collided: bool = False
    collision_vehicles: int = 0
    collision_pedestrians: int = 0
    collision_other: int = 0
    intersection_offroad: int = 0
    intersection_otherlane: int = 0
    light: str = "none"
    """The next signal on the route, or a light's own state: red, yellow, green, stop_sign or none."""
    waiting_vehicles: int = 0
    """For a traffic light, the vehicles that stand before it."""
    throttle: float = 0.0
    """The control that led here. It is negative when braking."""
    steer: float = 0.0
    autopilot_throttle: float = 0.0
    """What the route follower would do next."""
    autopilot_steer: float = 0.0
    route_length: float = 0.0
    """Of the route as it was first planned, which the rest is measured against."""
    route_completion: float = 0.0
    """From 0 to 1."""
    route_offset: float = 0.0
    """To the right of that route."""
    outside_lanes: float = 0.0
    """The share of the completed distance that was driven off the road or against the traffic."""
    infractions_pedestrian: int = 0
    infractions_vehicle: int = 0
    infractions_static: int = 0
    infractions_red_light: int = 0
    off_road: bool = False
    off_route: bool = False
    blocked: bool = False
    driving_score: float = 0.0
    """From 0 to 100, as on the CARLA leaderboard."""
    infractions_stop_sign: int = 0

    @property
    def collisions(self) -> int:
        return self.collision_vehicles + self.collision_pedestrians + self.collision_other


class MeasurementsWithSurroundings(Measurements):
    """What a user's functions are given. It also has the attributes of `Surroundings`."""

    def __new__(cls, *values: Any, **fields: Any) -> Self:
        own = {name: fields.pop(name) for name in fields.keys() & cls._fields}
        made = super().__new__(cls, *values, **own)
        vars(made).update(fields)
        return made
