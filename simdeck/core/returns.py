"""Returns that are raw and for the whole game, whatever the wrappers underneath do.

The first wrapper that may change rewards puts their running total in `info["raw_return"]`. A total,
unlike a step's reward, survives any wrapper that merges steps. `episodic_life` marks an end that is
not the game's with `info["life_lost"]`, and the reset after it with `info["continued"]`.
"""

from simdeck.core.step import Outcome, Outcomes


class Tally:
    """One agent's raw return and steps in the current game."""

    def __init__(self) -> None:
        self.raw_return = 0.0
        self.steps = 0
        self._before_start = 0.0

    def start(self, outcome: Outcome) -> None:
        if not outcome.info.get("continued"):
            self.raw_return, self.steps = 0.0, 0
            self._before_start = outcome.info.get("raw_return", 0.0)  # Earned inside `noop_reset`.

    def add(self, outcome: Outcome) -> None:
        self.steps += 1
        if "raw_return" in outcome.info:
            self.raw_return = outcome.info["raw_return"] - self._before_start
        else:
            self.raw_return += float(outcome.reward)


def game_goes_on(last: Outcomes) -> bool:
    """Whether an episode that ended with these outcomes was only one life of its game."""
    return any(outcome.info.get("life_lost") for outcome in last.values())
