"""Returns that are counted on whole columns equal those that `Tally` counts for one env."""

from contextlib import closing

import numpy as np
import pytest
from gymnasium import spaces

from simdeck import BadResultError, load_config, make
from simdeck.core.returns import Tally
from simdeck.core.step import Outcome
from simdeck.integrations.rows import Rows, action_mask
from tests.toys import toy


def games_of_one_env(config, steps):
    tally, games = Tally(), []
    with make(config) as env:
        tally.start(Outcome(None, 0.0, False, False, env.reset(seed=0)[1]))
        for _ in range(steps):
            tally.add(outcome := Outcome(*env.step(0)))
            if outcome.done:
                games += [] if outcome.info.get("life_lost") else [(tally.raw_return, tally.steps)]
                tally.start(Outcome(None, 0.0, False, False, env.reset()[1]))
    return games


@pytest.mark.parametrize(
    "wrappers",
    [[], ["clip_reward"], ["episodic_life"], ["episodic_life", "clip_reward"], ["clip_reward", "frame_skip"]],
)
def test_each_rows_games_are_those_of_its_env_alone(wrappers):
    lengths, games = (5, 12, 7), [[], [], []]
    vector = {"num_envs": 3, "executor": "serial", "overrides": [[f"env.length={each}"] for each in lengths]}
    with closing(Rows(load_config({**toy(wrappers=wrappers), "vector": vector}))) as rows:
        rows.reset(0)
        for _ in range(30):
            for row, game in rows.step(np.zeros(3, int)).games.items():
                games[row].append(game[:2])
    assert games == [games_of_one_env(toy(wrappers=wrappers, length=each), 30) for each in lengths]
    assert all(games)


def test_a_mask_for_each_part_is_joined_and_one_of_the_wrong_length_is_refused():
    space = spaces.MultiDiscrete([2, 3])
    mask = action_mask(space, None, {"action_mask": (np.int8([0, 1]), np.int8([1, 0, 1]))})
    assert mask.tolist() == [False, True, True, False, True]
    assert action_mask(space, None, {}) is None
    with pytest.raises(BadResultError, match="has 2 flags"):
        action_mask(space, {"action_mask": [1, 1]}, {})
