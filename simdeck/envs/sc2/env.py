"""One agent against the built-in bot."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import gymnasium

from simdeck.envs.sc2 import spaces
from simdeck.envs.sc2.actions import Action
from simdeck.envs.sc2.match.clock import METADATA
from simdeck.envs.sc2.options import SC2Options
from simdeck.envs.sc2.record import RECORDS

Observation = dict[str, Any]


class SC2Env(gymnasium.Env[Observation, Action]):
    """StarCraft II with DI-star's observations and actions. The game starts at the first reset.

    >>> from simdeck.envs.sc2 import make_action
    >>> with SC2Env(engine="standin") as env:
    ...     observation, info = env.reset(seed=0)
    ...     env.step(make_action("Stop_quick", selected_units=info["army"]))[4]["action_result"]
    'Success'
    """

    metadata = METADATA

    def __init__(self, options: SC2Options | Mapping[str, Any] | None = None, /, **keywords: Any) -> None:
        self.options = SC2Options.parse(options, **keywords)
        RECORDS["sc2"].engine(self.options.model_dump()).require()
        from simdeck.envs.sc2.match.game import Game

        self.render_mode = self.options.render_mode
        self.observation_space = spaces.observation_space(
            self.options.feature.spatial_size, value_feature=False
        )
        self.action_space = spaces.action_space(self.options.feature.spatial_size)
        self._game = Game(self.options, [self.options.race], self.options.bot)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """`options` may choose the `map` and the `game_seed`."""
        super().reset(seed=seed)
        (turn,) = self._game.reset(self.np_random, options)
        return turn.observation, turn.info

    def step(self, action: Action) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        (turn,) = self._game.step([action])
        return turn.observation, turn.reward, turn.terminated, turn.truncated, turn.info

    def render(self) -> Any:
        return self._game.render()

    def save_replay(self, folder: Path | str) -> Path:
        """Save the game so far as a new file in that folder, and return the file."""
        return self._game.save_replay(Path(folder))

    def close(self) -> None:
        self._game.close()
