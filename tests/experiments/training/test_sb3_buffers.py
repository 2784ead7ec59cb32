"""An agent that waits for the others gives steps that must not be learnt from."""

from contextlib import closing

import pytest

from tests.experiments.training.envs import config_of

pytestmark = pytest.mark.train


@pytest.fixture
def learnt(tmp_path):
    """The model after two games of `counter_team`, in which one agent acts twice and one four times."""
    from torch.utils.tensorboard import SummaryWriter

    from simdeck import load_config
    from simdeck.experiments.training.experience import Experience
    from simdeck.experiments.training.plan import make_plan

    def learn(algorithm, **hyperparameters):
        train = {"algorithm": algorithm, "steps": 16, "hyperparameters": hyperparameters}
        plan = make_plan(load_config({**config_of("counter_team"), "train": train}, ["vector.num_envs=1"]))
        experience = Experience(plan.config, plan.task.network_input(), lambda step: None)
        with closing(experience), SummaryWriter(tmp_path) as writer:
            learner = plan.learner(plan.task, experience, writer, tmp_path, 0)
            learner.learn(lambda: None)
        return learner._model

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
