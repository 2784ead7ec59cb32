"""The rules of the CARLA leaderboard's versions, and what runs report of a score."""

from simdeck.core.measures import Measure

LEADERBOARD_1, LONGEST6, LEADERBOARD_2_0, LEADERBOARD_2_1 = range(4)
"""longest6 has the rules of version 1, and lets a stop sign be run."""
INFRACTIONS = ("pedestrian", "vehicle", "static", "red_light", "stop_sign")
PENALTIES = (0.5, 0.6, 0.65, 0.7, 0.8)
"""What each of those multiplies the score by, up to version 2.0."""
WEIGHTS = (1.0, 0.7, 0.6, 0.4, 0.25)
"""Version 2.1 divides the score by 1 and the sum of these."""
BLOCKED_S = 180.0
SECONDS_PER_M, GRACE_S = 0.8, 5.0
"""The time limit of a route in version 1."""
SECONDS_PER_DRIVEN_M, FIRST_S = 1.2, 300.0
"""In version 2 it grows as the car gets on, at a tenth of the speed limit, which is taken to be 30 km/h."""

MEASURES = {
    "route_completion": Measure("route_completion", share=True),
    **{key: Measure(key) for key in ("driving_score", *(f"infractions_{kind}" for kind in INFRACTIONS))},
    "cost": Measure("total_cost"),
}
"""The fields of a `Score` that runs report, and the user's own cost if there is one."""
