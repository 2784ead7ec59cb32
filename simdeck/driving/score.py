"""Route completion, infractions and the driving score, by the rules of the CARLA leaderboard 1.0."""

import math
from typing import NamedTuple

from simdeck.core.measures import Measure

PENALTIES = {"pedestrian": 0.5, "vehicle": 0.6, "static": 0.65, "red_light": 0.7}
"""What each infraction multiplies the score by."""
MEASURES = {
    "route_completion": Measure("route_completion", share=True),
    **{key: Measure(key) for key in ("driving_score", *(f"infractions_{kind}" for kind in PENALTIES))},
    "cost": Measure("total_cost"),
}
"""The fields of a `Score` that runs report, and the user's own cost if there is one."""
TAIL_SHARE = 0.8
"""Of a vehicle's half length: the point behind its centre that must not pass a red light."""
BLOCKED_S = 180.0
SECONDS_PER_M, GRACE_S = 0.8, 5.0
"""The time limit of a route."""

_STANDING_M_S = 0.1
_OFF_ROUTE_M, _FAR_M, _FAR_SHARE = 30.0, 15.0, 0.3
_SAME_CRASH_M, _CRASH_FORGOTTEN_M, _SAME_ACTOR_S = 3.0, 5.0, 5.0


class Score(NamedTuple):
    """How a drive stands after a step."""

    route_length: float = 0.0
    route_completion: float = 0.0
    route_offset: float = 0.0
    outside_lanes: float = 0.0
    infractions_pedestrian: int = 0
    infractions_vehicle: int = 0
    infractions_static: int = 0
    infractions_red_light: int = 0
    off_road: bool = False
    off_route: bool = False
    blocked: bool = False
    driving_score: float = 0.0


class Scorer:
    """Scores one drive, from `start_m` to `goal_m` along a route.

    The leaderboard ends a drive that is off its route or blocked, so from then on completion does not grow.
    """

    def __init__(self, start_m: float, goal_m: float, blocked_s: float = BLOCKED_S) -> None:
        self._start_m, self._length_m, self._blocked_s = start_m, max(goal_m - start_m, 1e-6), blocked_s
        self._done_m = self._outside_m = self._far_m = self._moved_at_s = 0.0
        self._off_route = self._blocked = False
        self._counts, self._penalty = dict.fromkeys(PENALTIES, 0), 1.0
        self._crash_sites: list[complex] = []
        self._last_hit = 0, -math.inf

    def charge(self, kind: str) -> None:
        """Count one infraction of a kind in `PENALTIES`."""
        self._counts[kind] += 1
        self._penalty *= PENALTIES[kind]

    def touch(self, kind: str, other_id: int, point: complex, time_s: float) -> None:
        """Take in a contact, which counts unless it goes on from an earlier one. Scenery has the id 0."""
        last_id, last_s = self._last_hit
        same_actor = other_id == last_id and time_s - last_s <= _SAME_ACTOR_S
        if not same_actor and all(abs(point - site) > _SAME_CRASH_M for site in self._crash_sites):
            self.charge(kind)
            self._crash_sites.append(point)
            if other_id:
                self._last_hit = other_id, time_s

    def update(
        self,
        time_s: float,
        point: complex,
        speed_m_s: float,
        place: tuple[float, float, float],
        *,
        arrived: bool,
        outside_lanes: bool = False,
        off_road: bool = False,
    ) -> Score:
        """`place` is the distance along the route, the offset, and the distance to its nearest point."""
        along_m, offset_m, away_m = place
        if self._crash_sites:
            self._crash_sites = [
                each for each in self._crash_sites if abs(point - each) <= _CRASH_FORGOTTEN_M
            ]
        if abs(speed_m_s) >= _STANDING_M_S:
            self._moved_at_s = time_s
        self._blocked |= time_s - self._moved_at_s > self._blocked_s
        self._off_route |= away_m >= _OFF_ROUTE_M or self._far_m > _FAR_SHARE * self._length_m
        reached_m = self._length_m if arrived else min(along_m - self._start_m, self._length_m)
        if (gain_m := reached_m - self._done_m) > 0 and not (self._off_route or self._blocked):
            self._done_m = reached_m
            self._outside_m += gain_m * outside_lanes
            self._far_m += gain_m * (away_m >= _FAR_M)
        completion = self._done_m / self._length_m
        outside = self._outside_m / self._done_m if self._outside_m else 0.0
        score = max(100 * completion * self._penalty * (1 - outside), 0.0)
        ends = off_road, self._off_route, self._blocked
        return Score._make(
            (self._length_m, completion, offset_m, outside, *self._counts.values(), *ends, score)
        )
