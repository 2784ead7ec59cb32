"""MetaDrive's multi-agent scenes, and the defaults in which they differ."""

from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

SceneName = Literal["intersection", "roundabout", "procedural", "bottleneck", "tollgate", "parking_lot"]

SLOT_M = 8.0
"""An episode starts with a car in some of the slots of this length on the roads that lead in."""
TOLL_FLAGS = 2
"""The tollgate's observation has no checkpoints, and ends with so many flags about the stay at the gate."""

_LAID_OUT = ("map", "random_lane_num", "random_lane_width", "max_stored_maps")
_OWN_LINES = (*_LAID_OUT, "out_of_route_done", "on_continuous_line_done", "on_broken_line_done")
_OWN_REWARD = (*_OWN_LINES, "crash_sidewalk_penalty")
_LANE_LINES = {"lane_line_detector": {"num_lasers": 4}}


class Scene(NamedTuple):
    """What is fixed about one scene."""

    stock_class: str
    lane_num: int
    slots_per_lane: int
    """Summed over the roads that lead in."""
    defaults: Mapping[str, Any]
    unused: tuple[str, ...] = ()
    """The options that MetaDrive's env for it would ignore."""
    block: str | None = None
    """For a crossroads, its letter."""


SCENES: Mapping[str, Scene] = {
    "intersection": Scene("MultiAgentIntersectionEnv", 2, 24, {"num_agents": 30}, _LAID_OUT, "X"),
    "roundabout": Scene("MultiAgentRoundaboutEnv", 2, 24, {"num_agents": 40}, _LAID_OUT, "O"),
    "procedural": Scene("MultiAgentMetaDrive", 3, 5, {"num_agents": 15}),
    "bottleneck": Scene(
        "MultiAgentBottleneckEnv",
        4,
        12,
        {"num_agents": 20, "vehicle_config": {"side_detector": {"num_lasers": 4}, **_LANE_LINES}},
        (*_OWN_REWARD, "lane_num"),
    ),
    "tollgate": Scene(
        "MultiAgentTollgateEnv",
        3,
        14,
        {
            "num_agents": 40,
            "speed_reward": 0.0,
            "vehicle_config": {
                "side_detector": {"num_lasers": 72, "distance": 20.0},
                "lidar": {"distance": 20.0},
                **_LANE_LINES,
            },
        },
        _OWN_REWARD,
    ),
    "parking_lot": Scene(
        "MultiAgentParkingLotEnv",
        1,
        11,
        {"num_agents": 10, "vehicle_config": {"enable_reverse": True}},
        (*_OWN_LINES, "lane_num"),
    ),
}
NATIVE_SCENES = ("intersection", "roundabout", "procedural")
