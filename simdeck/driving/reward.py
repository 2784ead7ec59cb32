"""The reward `driving`: progress along the route, less infractions."""

from typing import Any

from simdeck.driving.score import PENALTIES

PER_METRE, ARRIVAL = 0.1, 5.0
INFRACTION_COSTS = {f"infractions_{kind}": 20 * (1 - factor) for kind, factor in PENALTIES.items()}
ENDING_COSTS = {"off_road": 8.0, "off_route": 8.0, "blocked": 5.0}
_CENTRED_M, _ASTRAY_M = 0.75, 2.5
_TOWN_SPEED_M_S, _RECKLESS_M_S = 10.0, 15.0


def driving_reward(previous: Any, current: Any) -> float:
    """Both arguments have the fields of `Score`, and `forward_speed`.

    Each metre of the route is paid once, and in full only in the lane and at town speed. So no way of
    driving earns more than following the route.
    """
    metres = (current.route_completion - previous.route_completion) * current.route_length
    share = _falling(abs(current.route_offset), _CENTRED_M, _ASTRAY_M)
    share *= _falling(current.forward_speed, _TOWN_SPEED_M_S, _RECKLESS_M_S)
    reward = PER_METRE * metres * share + ARRIVAL * (
        previous.route_completion < 1 <= current.route_completion
    )
    for key, cost in (*INFRACTION_COSTS.items(), *ENDING_COSTS.items()):
        reward -= cost * max(getattr(current, key) - getattr(previous, key), 0)
    return float(reward)


def _falling(value: float, full: float, none: float) -> float:
    return max(0.0, min(1.0, (none - value) / (none - full)))
