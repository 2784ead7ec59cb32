"""The lengths of the leaderboard's routes, beside those that CARLA's own planner gives.

    python -m benchmarks.agreement.carla_planner CARLA/PythonAPI/carla [ROUTES.xml ...]

The folder holds the package `agents` of CARLA 0.9.10, the leaderboard 1.0's planner. It needs networkx.
The towns, and by default the route files, come from SIMDECK_TEST_DATA.
"""

import os
import sys
from functools import cache
from itertools import pairwise
from pathlib import Path

import carla

from simdeck.envs.carla.driving.road_graph import RoadGraph
from simdeck.envs.carla.opendrive.files import town_text
from simdeck.envs.carla.scenarios.route_files import read_routes

DATA = Path(os.environ.get("SIMDECK_TEST_DATA", "../shared/data"), "carla")
TOLERANCE, REQUIRED_SHARE = 0.02, 0.98


@cache
def planners(town: str) -> tuple:
    from agents.navigation.global_route_planner import GlobalRoutePlanner
    from agents.navigation.global_route_planner_dao import GlobalRoutePlannerDAO

    class WithoutDeadEnds:
        """The planner fails on a lane that leads nowhere, which some of the towns' files have."""

        get_waypoint = staticmethod((roads := carla.Map(town, town_text(DATA / "towns", town))).get_waypoint)

        def get_topology(self) -> list:
            return [(start, end) for start, end in self.roads.get_topology() if leads_to(start, end)]

    theirs = GlobalRoutePlanner(GlobalRoutePlannerDAO(WithoutDeadEnds(), 1.0))
    theirs.setup()
    return RoadGraph(WithoutDeadEnds.roads), theirs


def leads_to(start: carla.Waypoint, end: carla.Waypoint) -> bool:
    while onward := start.next(1.0):
        start = onward[0]
        if start.transform.location.distance(end.transform.location) <= 1.0:
            return True
        if len(onward) > 1:
            break
    return bool(onward)


def their_length_m(planner: object, places: list) -> float:
    legs = pairwise(carla.Location(*place) for place in places)
    trace = [waypoint.transform.location for leg in legs for waypoint, _ in planner.trace_route(*leg)]
    return sum(first.distance(second) for first, second in pairwise(trace))


def main() -> int:
    sys.path.insert(0, sys.argv[1])
    ratios = []
    for file in [*map(Path, sys.argv[2:])] or sorted(DATA.glob("routes/*.xml")):
        for route in read_routes(file, "ego"):
            trip, (ours, theirs) = route.actors["ego"], planners(route.map)
            length_m = ours.plan(trip.start, trip.end, trip.via).length_m
            their_m = their_length_m(theirs, [trip.start, *trip.via, trip.end])
            ratios.append(length_m / their_m)
            if abs(ratios[-1] - 1) > TOLERANCE:
                print(f"{file.stem} {route.name}: {length_m:.0f} m for {their_m:.0f}")
    longer, shorter = (
        sum(each > 1 + TOLERANCE for each in ratios),
        sum(each < 1 - TOLERANCE for each in ratios),
    )
    print(f"of {len(ratios)} routes, {longer} are over 2% longer, and {shorter} over 2% shorter")
    return int(longer > (1 - REQUIRED_SHARE) * len(ratios))


if __name__ == "__main__":
    raise SystemExit(main())
