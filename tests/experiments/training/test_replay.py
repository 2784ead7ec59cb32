"""A resumed off-policy learner has the transitions that it had."""

import json
from pprint import pformat

import numpy as np
import pytest

from simdeck.experiments.trained.checkpoints import list_checkpoints
from simdeck.experiments.training import train
from tests.experiments.training.envs import config_of
from tests.experiments.training.support import QUICK, opened_learner, points
from tests.experiments.training.test_algorithms import REPLAYING, training

pytestmark = pytest.mark.usefixtures("no_pictures")
SPARING = {"optimize_memory_usage": True, "replay_buffer_kwargs": {"handle_timeout_termination": False}}


def saved_and_loaded(config, folder, look, resumed=None):
    with opened_learner(config, folder) as first:
        first.learn(lambda: None)
        first.save(folder)
        before = look(first)
    with opened_learner(resumed or config, folder) as second:
        second.load(folder, first.experience.steps)
        return before, look(second)


def transitions(learner):
    """Every distinct one that sampling finds."""
    batch = learner.model.replay_buffer.sample(3000)
    parts = [part for each in batch[:5] for part in (each.values() if isinstance(each, dict) else [each])]
    return {row.tobytes() for row in np.hstack([part.flatten(1)[:, :4].float() for part in parts])}


@pytest.mark.train
@pytest.mark.parametrize(
    ("env", "settings", "num_envs"),
    [
        (config_of(), {}, 2),
        (config_of(), {}, 4),
        (config_of(sees="both"), {}, 2),
        (config_of("counter_team"), {}, 1),
        (config_of("Doors"), {}, 1),
        (config_of(length=4), {"n_steps": 3}, 2),
        (config_of(length=4), SPARING, 2),
    ],
)
def test_sb3_has_the_same_transitions_on_any_number_of_envs(tmp_path, env, settings, num_envs):
    config = training(env, "dqn", REPLAYING | {"buffer_size": 24} | settings, 40)
    resumed = config | {"vector": {"num_envs": num_envs, "executor": "serial"}}
    before, after = saved_and_loaded(config, tmp_path, transitions, resumed)
    assert len(before) > 3
    assert after == before


@pytest.mark.ding
@pytest.mark.parametrize(
    ("algorithm", "does", "settings"),
    [
        ("dqn", "discrete", QUICK["ding", "dqn"] | {"nstep": 2, "priority": True}),
        ("sac", "lever", {"random_collect_size": 8, "collect": {"n_sample": 32}, "learn": {"batch_size": 8}}),
    ],
)
def test_di_engine_has_the_same_transitions_and_learns_on(tmp_path, algorithm, does, settings):
    def stored(learner):
        held = filter(None, learner._buffer.state_dict()["data"])
        return [
            {key: pformat(each[key]) for key in ("obs", "action", "reward", "next_obs", "done")}
            for each in held
        ]

    config = training(config_of(does=does), algorithm, settings, 64, "ding")
    before, after = saved_and_loaded(config, tmp_path, stored)
    assert len(before) == 64
    assert after == before
    train(config, out=tmp_path / "run")
    assert train(tmp_path / "run", {"train.steps": 128}, resume=True).summary["steps"] >= 128


@pytest.mark.train
def test_the_buffer_grows_over_a_resume_and_only_the_last_checkpoint_has_it(tmp_path):
    train(training(config_of(), "dqn", REPLAYING, 32), out=tmp_path)
    with (tmp_path / "progress.jsonl").open("a") as progress:  # So that it stays, as the best.
        print(json.dumps(points(tmp_path, "eval")[-1] | {"mean_return": 99.0}), file=progress)
    train(tmp_path, {"train.steps": 64}, resume=True)
    assert [each.steps for each in list_checkpoints(tmp_path)] == [32, 64]
    (path,) = tmp_path.glob("checkpoints/*/resume/order.npy")
    assert len(np.load(path)) == 64 / 2
