"""The state observation: the ego, its lane, the road ahead and the nearest cars, as numbers from -1 to 1."""

import math

from simdeck.core.entries import Entry
from simdeck.driving.physics.bodies import ABSENT, Body
from simdeck.driving.physics.contacts import in_box_axes, shown_box
from simdeck.driving.world import EGO
from simdeck.envs.metadrive.macro.episode import MacroEpisode
from simdeck.kernels import Array, Table, inner, kernel

_OF_EGO = (
    *("speed", "target_speed", "lane_offset", "drift", "lanes_to_target", "lanes_left", "lanes_right"),
    *("junction_distance", "give_way_distance", "finish_distance"),
)
_OF_LANE, _OF_CAR = (
    ("gap_ahead", "speed_ahead", "gap_behind", "speed_behind"),
    ("present", "x", "y", "vx", "vy"),
)
_EGO_SIZE, _BENDS, _GAPS, _NEAREST, _PER_CAR = len(_OF_EGO), 12, 3 * len(_OF_LANE), 6, len(_OF_CAR)
STATE_ENTRIES = (
    *(Entry(name, scale=0.4) for name in _OF_EGO),
    *(Entry(f"bend{number}", scale=0.5) for number in range(_BENDS)),
    *(
        Entry(f"{lane}_{name}", 0.5 if "gap" in name else 0.2, 0.3)
        for lane in ("left", "own", "right")
        for name in _OF_LANE
    ),
    *(Entry(f"car{number}_{name}") for number in range(_NEAREST) for name in _OF_CAR),
)
STATE_SIZE = len(STATE_ENTRIES)
_KMH, _RANGE_M, _ROUTE_M, _TIGHTEST_RADIUS_M = 80.0, 60.0, 500.0, 5.0


@kernel
def write_state(episode: MacroEpisode, state: Array) -> None:
    """Write the entries of `STATE_ENTRIES`."""
    now = episode.outcome[0]
    lanes_right = now.road_ahead[0, 2] - 1 - now.lane
    ego = (
        now.speed_kmh / _KMH,
        now.target_speed_kmh / _KMH,
        now.lateral_m / now.lane_width_m,
        now.drift,
        float(now.target_lane - now.lane),
        now.lane / 2,
        lanes_right / 2,
        now.junction_m / _RANGE_M,
        now.give_way_m / _RANGE_M,
        (episode.progress[0].finish_m - now.distance_m) / _ROUTE_M,
    )
    for number in range(_EGO_SIZE):
        state[number] = ego[number]
    for number in range(_BENDS):
        # The root is in proportion to the time that a metre of the bend takes at a safe speed.
        bend = now.road_ahead[number, 0]
        state[_EGO_SIZE + number] = math.copysign(math.sqrt(abs(bend) * _TIGHTEST_RADIUS_M), bend)
    for number in range(_GAPS):
        scale = _KMH if number % 2 else _RANGE_M
        state[_EGO_SIZE + _BENDS + number] = now.lane_gaps[number // 4, number % 4] / scale
    _write_nearest(episode.world.bodies, state[STATE_SIZE - _NEAREST * _PER_CAR :])
    for number in range(STATE_SIZE):
        state[number] = min(max(state[number], -1.0), 1.0)


@inner
def _write_nearest(bodies: Table[Body], out: Array) -> None:
    """Nearest first: 1, then the body's place and velocity, ahead and rightwards as the ego faces."""
    ego, last_m = bodies[EGO], 0.0
    for slot in range(0, len(out), _PER_CAR):
        number, last_m = _next_nearest(bodies, last_m)
        body, seen = bodies[number], 0.0 if number == EGO else 1.0
        ahead_m, left_m = in_box_axes(shown_box(ego), body.shown_x, body.shown_y)
        speed, askew = seen * body.speed_kmh / _KMH, body.shown_heading - ego.shown_heading
        out[slot], out[slot + 1], out[slot + 2] = seen, ahead_m / _RANGE_M, -left_m / _RANGE_M
        out[slot + 3], out[slot + 4] = speed * math.cos(askew), -speed * math.sin(askew)


@inner
def _next_nearest(bodies: Table[Body], beyond_m: float) -> tuple[int, float]:
    """The nearest body in range that is farther than `beyond_m`, or else the ego, and its distance."""
    ego, nearest, nearest_m = bodies[EGO], EGO, _RANGE_M
    for number in range(EGO + 1, len(bodies)):
        body = bodies[number]
        distance_m = math.sqrt((body.shown_x - ego.shown_x) ** 2 + (body.shown_y - ego.shown_y) ** 2)
        if beyond_m < distance_m < nearest_m and body.kind != ABSENT:
            nearest, nearest_m = number, distance_m
    return nearest, nearest_m
