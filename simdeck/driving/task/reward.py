"""The reward `driving`: progress along the route, less infractions."""

from simdeck.driving.task.rules import PENALTIES
from simdeck.driving.task.score import Standing, infraction_counts
from simdeck.kernels import inner

PER_METRE, ARRIVAL = 0.1, 5.0
_PER_LOST_SCORE = 20.0  # An infraction costs this times the share of the score that it takes.
_LEAVING, _BLOCKED = 8.0, 5.0
_CENTRED_M, _ASTRAY_M = 0.75, 2.5
_TOWN_SPEED_M_S, _RECKLESS_M_S = 10.0, 15.0


@inner
def driving_reward(previous: Standing, current: Standing) -> float:
    """Each metre of the route is paid once, and in full only in the lane and at town speed.

    So no way of driving earns more than following the route.
    """
    metres = (current.route_completion - previous.route_completion) * current.route_length
    share = _falling(abs(current.route_offset), _CENTRED_M, _ASTRAY_M)
    share *= _falling(current.forward_speed, _TOWN_SPEED_M_S, _RECKLESS_M_S)
    reward = PER_METRE * metres * share
    reward += ARRIVAL if previous.route_completion < 1 <= current.route_completion else 0.0
    before, now = infraction_counts(previous), infraction_counts(current)
    for kind in range(len(PENALTIES)):
        reward -= _PER_LOST_SCORE * (1 - PENALTIES[kind]) * (now[kind] - before[kind])
    if current.off_road and not previous.off_road:
        reward -= _LEAVING
    if current.off_route and not previous.off_route:
        reward -= _LEAVING
    if current.blocked and not previous.blocked:
        reward -= _BLOCKED
    return reward


@inner
def _falling(value: float, full: float, none: float) -> float:
    return max(0.0, min(1.0, (none - value) / (none - full)))
