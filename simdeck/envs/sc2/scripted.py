"""The scripted policy."""

from collections.abc import Mapping
from typing import Any

from gymnasium import spaces

from simdeck.envs.sc2.actions import make_action
from simdeck.envs.sc2.discrete import Order
from simdeck.envs.sc2.match.clock import SCRIPTED_DELAY


class FocusFire:
    """March on the enemy's base, and have the whole army shoot at one enemy at a time. It builds nothing.

    It reads only `info`, and also plays through the `sc2_discrete` wrapper.

    >>> policy = FocusFire(spaces.Discrete(1), spaces.Discrete(len(Order)))
    >>> Order(policy.act(None, {"focus_target": 12})).name
    'FOCUS'
    """

    def __init__(self, observation_space: spaces.Space[Any], action_space: spaces.Space[Any]) -> None:
        self._discrete = isinstance(action_space, spaces.Discrete)

    def reset(self, seed: int | None = None) -> None:
        """It keeps no state."""

    def act(self, observation: Any, info: Mapping[str, Any]) -> Any:
        target = int(info["focus_target"])
        if self._discrete:
            return int(Order.FOCUS if target >= 0 else Order.ADVANCE)
        common = {"delay": SCRIPTED_DELAY, "selected_units": info["army"]}
        if target >= 0:
            return make_action("Attack_unit", target_unit=target, **common)
        return make_action("Attack_pt", target_location=info["enemy_location"], **common)
