"""Recorded episodes of SMAC's `3m` on the real game, as the oracle for the task and for the combat."""

import numpy as np
import pytest

from benchmarks.agreement import smac_recordings
from simdeck.envs.sc2 import SmacEnv
from simdeck.envs.sc2.smac.batch import SmacBatch


@pytest.fixture(scope="module")
def recorded(test_data):
    return smac_recordings.load(test_data)


def test_observations_masks_states_rewards_and_endings_follow_from_the_recorded_units(recorded):
    episodes, step = range(len(recorded.steps)), 0
    envs = [SmacEnv(engine="native", map="3m") for _ in episodes]
    batch, active = SmacBatch(envs), np.ones(len(envs), bool)
    results, start = batch.blank_results(), batch.engine.start

    def show_recording(tables, *_):
        smac_recordings.show(recorded, episodes, step, tables.shown)

    batch.engine.start = lambda *arguments: (start(*arguments), show_recording(*arguments))
    batch.engine.step = show_recording
    batch.reset(active, {}, {}, results)
    while active.any():
        made = {"obs": results.observations["observation"], "state": batch.state()}
        for name, values in (made | {"avail_actions": results.observations["action_mask"]}).items():
            expected = getattr(recorded, name)[:, step]
            np.testing.assert_array_equal(values.reshape(expected.shape)[active], expected[active], name)
        if step:
            np.testing.assert_array_equal(
                np.float32(results.rewards[::3])[active], recorded.reward[active, step - 1]
            )
        ended = (results.terminated | results.truncated)[::3]
        np.testing.assert_array_equal(ended[active], recorded.steps[active] == step)
        active, step = active & ~ended, step + 1
        if active.any():
            batch.step(recorded.actions[:, step - 1].ravel().astype(np.int64), active, results)


def test_units_move_as_they_did_in_episodes_that_the_rules_were_not_fitted_to(recorded):
    errors = smac_recordings.position_errors(recorded, smac_recordings.HELD_OUT[::5])
    assert (errors["an agent's move actions"] <= 0.25).mean() >= 0.98
    assert (errors["steps in which a unit of the bot moved"] <= 0.25).mean() >= 0.9


def test_shuffled_battles_start_as_the_recorded_ones_do(recorded):
    env = SmacEnv(engine="native", map="3m", shuffle_enemies=True)
    starts = {tuple(env.reset(seed=seed) and env.state().round(2)) for seed in range(40)}
    assert len(starts) == 4
    for start in starts:
        assert (np.abs(recorded.state[:, 0] - start).max(axis=1) < 0.006).mean() == pytest.approx(
            0.25, abs=0.02
        )
