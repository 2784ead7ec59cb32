"""Keeps the progress and the score of an engine's one car, which keeps to its first route."""

from simdeck.driving.road_users import RoadUser
from simdeck.driving.task.progress import NO_ENTRY, Colours, Progress, RoutePoint, follow_route, join_route
from simdeck.driving.task.rules import LEADERBOARD_1
from simdeck.driving.task.score import Score, pass_entry, start_score, update_score
from simdeck.kernels import Table, kernel


@kernel
def start_drive(
    progress: Progress, score: Score, ego: RoadUser, route: Table[RoutePoint], goal_m: float, blocked_s: float
) -> None:
    """Begin in rows of zeros, on a route that has had `link_entries`. `update_drive` must follow."""
    progress.point_count = len(route)
    join_route(progress, ego, route)
    start_score(score, ego, route, goal_m, LEADERBOARD_1, blocked_s)


@kernel
def update_drive(
    progress: Progress, score: Score, ego: RoadUser, route: Table[RoutePoint], colours: Colours, time_s: float
) -> None:
    """Take in a step. First the engine sets the yaw rate and the score's two flags, and calls any `touch`."""
    passed = follow_route(progress, ego, route, colours)
    if passed != NO_ENTRY:
        pass_entry(score, route[passed], progress, colours)
    update_score(score, ego, route, time_s, False)
