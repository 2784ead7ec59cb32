"""An agent that waits for the others gives steps that must not be learnt from."""

import pytest

from tests.experiments.training.envs import config_of
from tests.experiments.training.support import opened_learner

pytestmark = pytest.mark.train


@pytest.fixture
def learnt(tmp_path):
    """The model after two games of `counter_team`, in which one agent acts twice and one four times."""

    def learn(algorithm, **hyperparameters):
        train = {"library": "sb3", "algorithm": algorithm, "steps": 16, "hyperparameters": hyperparameters}
        with opened_learner({**config_of("counter_team"), "vector": {}, "train": train}, tmp_path) as learner:
            learner.learn(lambda: None)
        return learner.model

    return learn


def test_ppo_samples_each_step_that_was_acted_once(learnt):
    buffer = learnt("ppo", n_steps=8, batch_size=8).rollout_buffer
    shown = [round(255 * float(each[0])) for batch in buffer.get(8) for each in batch.observations]
    assert sorted(shown) == sorted([0, 1, 0, 1, 2, 3] * 2)


def test_dqn_stores_only_the_steps_that_were_acted_and_tells_a_time_limit_from_an_end(learnt):
    buffer = learnt("dqn", learning_starts=15).replay_buffer
    assert buffer.pos == 12
    assert buffer.rewards[:6, 0].tolist() == [1, 1, 2, 2, 3, 4]
    assert (255 * buffer.next_observations[:6, 0, 0]).round().tolist() == [1, 1, 2, 2, 3, 4]
    assert buffer.dones[:6, 0].tolist() == [0, 0, 1, 0, 0, 1]
    assert buffer.timeouts[:6, 0].tolist() == [0, 0, 0, 0, 0, 1]
