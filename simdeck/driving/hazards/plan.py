"""Where along a route an episode's hazards lie."""

import math
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from simdeck.driving.hazards.options import ACTORS, BEHAVIOURS, MAX_HAZARDS, SHIPPED, SIDES, HazardOptions
from simdeck.driving.hazards.script import Hazard
from simdeck.driving.physics.bodies import MODEL_BODIES, MODEL_NAMES
from simdeck.driving.roads.polyline import Point
from simdeck.kernels import Table, new_table, table_of

ACTOR_MODELS = {"car": "m", "truck": "xl", "pedestrian": "pedestrian", "cyclist": "cyclist", "ego": "cone"}
"""Each actor's name in `MODEL_NAMES`. The ego's is never shown."""

_FIRST_M, _SPACING_M, _RUN_OUT_M, _RUN_UP_M = (70.0, 100.0), (90.0, 130.0), 45.0, 25.0
_TURN_CURVATURE, _TURN_RAD, _SMOOTHING_M = 1 / 80, math.radians(40), 3.0


class Course(NamedTuple):
    """A route with the places that hazards are set by."""

    route: Table[Point]
    lane_width_m: float = 3.5
    junctions_m: Sequence[float] = ()
    """Where it enters each crossroads."""


def plan_hazards(
    wanted: str | Sequence[HazardOptions], course: Course, start_m: float, seed: int
) -> Table[Hazard]:
    """The hazards of one episode. One is left out if the route has no place for it."""
    rng, end_m = np.random.default_rng([seed, 2]), course.route["along_m"][-1]
    placed = place_hazards(wanted, course, start_m, rng)
    rows = [hazard_row(options, mark_m, course.lane_width_m, rng) for options, mark_m in placed]
    return table_of(Hazard, [row[0] for row in rows if row["at_m"] < end_m])  # type: ignore[no-any-return]


def place_hazards(
    wanted: str | Sequence[HazardOptions], course: Course, start_m: float, rng: np.random.Generator
) -> list[tuple[HazardOptions, float]]:
    """Each hazard that has a place, with the distance along the route that its `at_m` counts from."""
    end_m = float(course.route["along_m"][-1])
    marks = {"turn": _turn_ends_m(course.route), "junction": list(course.junctions_m)}
    marks = {
        name: [each for each in places if start_m + _RUN_UP_M < each < end_m - _RUN_UP_M]
        for name, places in marks.items()
    }
    placed: list[tuple[HazardOptions, float]] = []
    length_m = end_m - start_m
    slot_m = start_m + min(rng.uniform(*_FIRST_M), length_m / 2)
    last_m = end_m - min(_RUN_OUT_M, length_m / 3)
    if isinstance(wanted, str):
        while slot_m < last_m and len(placed) < MAX_HAZARDS:
            placed.append(_draw(marks, slot_m, rng))
            slot_m = placed[-1][1] + rng.uniform(*_SPACING_M)
        return placed
    for options in wanted:
        if options.near != "start" and marks[options.near]:
            placed.append((options, marks[options.near].pop(0)))
        elif options.near == "start" and options.at_m is not None:
            placed.append((options, start_m))
        elif options.near == "start":
            placed.append((options, slot_m))
            slot_m += rng.uniform(*_SPACING_M)
    return placed


def hazard_row(options: HazardOptions, mark_m: float, lane_width_m: float, rng: np.random.Generator) -> Any:
    """A table of one `Hazard`, whose `at_m` counts from `mark_m` along the route."""
    trigger, at_m = options.trigger, mark_m + (options.at_m or 0.0)
    length_m = MODEL_BODIES["length_m"][MODEL_NAMES.index(ACTOR_MODELS[options.actor])]
    return new_table(
        Hazard,
        actor=ACTORS.index(options.actor),
        side=SIDES.index(options.side),
        behaviour=BEHAVIOURS.index(options.behaviour),
        at_m=at_m,
        facing_m=mark_m - _SMOOTHING_M if options.near == "junction" else at_m,
        right_m=options.right_m,
        cruise_m_s=options.speed_kmh / 3.6,
        duration_s=options.duration_s,
        steering=math.copysign(options.steering, rng.random() - 0.5),
        trigger_m=-math.inf if trigger.distance_m is None else trigger.distance_m,
        trigger_s=trigger.time_s or 0.0,
        collision_course=trigger.collision_course,
        half_length_m=length_m / 2,
        lane_width_m=lane_width_m,
    )


def _draw(
    marks: Mapping[str, list[float]], slot_m: float, rng: np.random.Generator
) -> tuple[HazardOptions, float]:
    """One of the shipped hazards that fit at about this place, and what its `at_m` counts from."""
    fitting = []
    for options in _shipped():
        places = [slot_m] if options.near == "start" else marks[options.near]
        fitting += [(options, each) for each in places if -_RUN_OUT_M < each - slot_m < _RUN_OUT_M][:1]
    return fitting[rng.integers(len(fitting))]


@cache
def _shipped() -> list[HazardOptions]:
    return [HazardOptions.parse(kind=kind) for kind in SHIPPED]


def _turn_ends_m(route: Table[Point]) -> list[float]:
    """Where each stretch ends that bends one way by `_TURN_RAD` or more."""
    along_m = np.arange(0, route["along_m"][-1], _SMOOTHING_M)
    headings = np.interp(along_m, route["along_m"], np.unwrap(np.arctan2(route["sin"], route["cos"])))
    turns = np.diff(headings)
    sides = np.sign(turns) * (np.abs(turns) > _TURN_CURVATURE * _SMOOTHING_M)
    ends = np.flatnonzero(np.diff(sides, append=np.inf)) + 1
    turned = np.abs(np.diff(headings[ends], prepend=headings[0]))
    return along_m[ends[(sides[ends - 1] != 0) & (turned > _TURN_RAD)]].tolist()  # type: ignore[no-any-return]
