"""The keys of `info` that simdeck reserves. docs/wrappers.md lists them."""

from typing import Final

CHOICE: Final = "choice"
"""From an env's `reset`: the `options` that would choose the same episode. Runs record it."""
ACTION_MASK: Final = "action_mask"
"""From an env: which discrete actions are allowed next. Learners that can use a mask read it."""
TRIP_ENDED: Final = "trip_ended"
"""From an env whose agents are seats: a trip has ended and the seat goes on. To a learner it is an ending."""
SEAT_WAITING: Final = "seat_waiting"
"""From such an env: the seat is between trips. Its next action is ignored, and is not trained on."""
RAW_RETURN: Final = "raw_return"
"""From the innermost wrapper that may change rewards: the game's own return so far."""
LIFE_LOST: Final = "life_lost"
"""From `episodic_life`: this episode's end is not the game's."""
CONTINUED: Final = "continued"
"""From `episodic_life`: this reset goes on with the same game."""
NOOPS: Final = "noops"
"""From `noop_reset`: how many idle steps came before the episode."""
EPISODE: Final = "episode"
"""From `episode_stats`, at a game's end: its raw return `r`, steps `l` and seconds `t`."""
RESTARTED: Final = "restarted"
"""From a vector env: the env was lost, and its episode with it."""
RESTART_CAUSE: Final = "restart_cause"
"""From a vector env: why the env was lost."""
LIVE: Final = "live"
"""From a vector env of multi-agent envs: whether the row's agent acts in the next step."""
FINAL_OBS: Final = "final_obs"
"""From a vector env with `autoreset: same_step`: the last observation of the episode that ended."""
FINAL_INFO: Final = "final_info"
"""From a vector env with `autoreset: same_step`: the last info of the episode that ended."""
IDLE: Final = "idle"
"""From the Stable-Baselines3 adapter: the row's agent did not act in this step."""

NOT_FOR_ENVS: Final = frozenset(
    {RAW_RETURN, LIFE_LOST, CONTINUED, RESTARTED, RESTART_CAUSE, LIVE, FINAL_OBS, FINAL_INFO, IDLE}
)
"""An env that gave one of these a meaning of its own would change how returns and episodes are counted."""
