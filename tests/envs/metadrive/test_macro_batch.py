"""A batch of native `md_macro` envs against the same envs stepped one by one."""

import numpy as np
import pytest

import simdeck
from simdeck.core.batch import BatchResults
from simdeck.envs.metadrive.macro.batch import MacroBatch

BUSY = {"map": 2, "lane_num": 2, "environment_num": 50, "traffic_mode": "hybrid", "max_steps": 7}


@pytest.mark.parametrize(
    "options", [{}, {"observation": "state", "ego_control": "tactical", "traffic_model": "yielding"}]
)
def test_a_batch_gives_what_single_steps_give(fast, options):
    together, alone = ([fast(**BUSY, **options) for _ in range(3)] for _ in range(2))
    for seed, env in [*enumerate(together), *enumerate(alone)]:
        env.reset(seed=seed)
    space, batch, rng = alone[0].observation_space, MacroBatch(together), np.random.default_rng(0)
    results = BatchResults(np.zeros((3, *space.shape), space.dtype), np.zeros(3), *np.zeros((2, 3), bool))
    endings = 0
    for _ in range(25):
        actions, active = rng.integers(5, size=3), rng.random(3) < 0.8
        results.rewards[:] = results.observations[:] = 7
        infos = batch.step(actions, active, results)
        assert (results.rewards[~active] == 7).all()
        assert (results.observations[~active] == 7).all()
        for row in np.flatnonzero(active):
            columns = results.observations, results.rewards, results.terminated, results.truncated
            found = (*(column[row] for column in columns), {key: infos[key][row] for key in infos})
            np.testing.assert_equal(found, alone[row].step(actions[row]))
            if any(found[2:4]):
                endings += 1
                np.testing.assert_equal(together[row].reset(), alone[row].reset())
    assert endings > 5

    before = together[0]._scene.cars.copy()
    with pytest.raises(ValueError, match="whole number from 0 to 4"):
        batch.step(np.array([1, 5, 1]), np.ones(3, bool), results)
    assert together[0]._scene.cars.tolist() == before.tolist()


def test_a_vector_env_batches_unless_the_reward_is_the_users():
    for overrides in ([], ["env.reward=tests.envs.metadrive.helpers:progress"]):
        with simdeck.make_vec("md_macro_fast", overrides=["vector.executor=serial", *overrides]) as envs:
            envs.reset(seed=0)
            assert envs.step(np.ones(envs.num_envs, int))[4]["speed_kmh"] == pytest.approx(41.2, abs=0.1)
            assert envs.batched == (not overrides)
