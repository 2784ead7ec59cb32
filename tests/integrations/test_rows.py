"""Each row's games, against sums worked out by hand."""

from contextlib import closing

import numpy as np
import pytest

from simdeck import load_config
from simdeck.integrations.rows import Rows
from tests.toys import toy


@pytest.mark.parametrize(
    "wrappers", [[], ["clip_reward"], ["episodic_life"], ["episodic_life", "clip_reward"]]
)
def test_a_game_has_its_raw_return_over_all_its_lives(wrappers):
    games = [[], [], []]
    vector = {"num_envs": 3, "executor": "serial", "overrides": [[f"env.length={n}"] for n in (5, 12, 7)]}
    with closing(Rows(load_config({**toy(wrappers=wrappers), "vector": vector}))) as rows:
        rows.reset(0)
        for _ in range(30):
            for row, game in rows.step(np.zeros(3, int)).games.items():
                games[row].append(game[:2])
    assert games == [[(15, 5)] * 6, [(78, 12)] * 2, [(28, 7)] * 4]  # Step t earns t.
