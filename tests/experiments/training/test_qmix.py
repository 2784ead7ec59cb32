"""simdeck's `qmix` learns, on tasks whose values are known by arithmetic."""

import numpy as np
import pytest
from gymnasium import spaces

from simdeck import ConfigError, load_config
from simdeck.backend import MultiAgentEnv
from simdeck.experiments.training import train
from tests.experiments.training.support import opened_learner

pytestmark = [pytest.mark.train, pytest.mark.usefixtures("no_pictures")]
QUICK = {"n_steps": 4, "batch_size": 64, "gradient_steps": 4, "target_update_interval": 8}


class TwoSteps(MultiAgentEnv):
    """The game of QMIX's paper. The first agent chooses a sure 7, or a matrix in which only (1, 1) gives 8.

    With `forgetful`, the second step looks the same either way, and pays for repeating the first choice.
    """

    metadata = {"name": "two_steps"}
    possible_agents = ["a", "b"]
    state_space = spaces.Box(0, 1, (3,), np.float32)

    def __init__(self, ending="terminated", forgetful=False):
        self.ending, self.forgetful = ending, forgetful
        self.spaces = spaces.Box(0, 1, (5,), np.float32), spaces.Discrete(2)

    def observation_space(self, agent):
        return self.spaces[0]

    def action_space(self, agent):
        return self.spaces[1]

    def state(self):
        return np.eye(3, dtype=np.float32)[self.stage]

    def reset(self, seed=None, options=None):
        if seed is not None:
            self.random = np.random.default_rng(seed)
        self.agents, self.stage, self.cue = list(self.possible_agents), 0, int(self.random.integers(2))
        return self.seen(), {"a": {}, "b": {}}

    def seen(self):
        if self.forgetful:
            return dict.fromkeys("ab", np.eye(5, dtype=np.float32)[2 if self.stage else self.cue])
        return {agent: np.float32([*self.state(), agent == "a", agent == "b"]) for agent in "ab"}

    def step(self, actions):
        reward, over = [0, 7, [[0, 1], [1, 8]][actions["a"]][actions["b"]]][self.stage], self.stage > 0
        if self.forgetful:
            reward = over * (actions["a"] == actions["b"] == self.cue)
        self.stage, self.agents = (0, []) if over else (1 + actions["a"], self.agents)
        ends = (dict.fromkeys("ab", over and self.ending == kind) for kind in ("terminated", "truncated"))
        return self.seen(), dict.fromkeys("ab", float(reward)), *ends, {"a": {}, "b": {}}


def lesson(steps=4000, env=None, **settings):
    section = {"algorithm": "qmix", "count": "env_steps", "steps": steps, "hyperparameters": QUICK | settings}
    return {
        "env": {"type": f"{__name__}:TwoSteps", **(env or {})},
        "vector": {"num_envs": 4, "executor": "serial"},
        "train": section | {"eval": {"episodes": 16, "every": steps}},
    }


@pytest.mark.parametrize(("mixer", "best"), [("qmix", 8), ("vdn", 7)])
def test_as_in_its_paper_qmix_finds_what_a_sum_of_values_cannot(tmp_path, mixer, best):
    rate = {"start": 0.01, "end": 0}
    config = lesson(mixer=mixer, exploration_final_eps=1, td_lambda=0, learning_rate=rate)
    summary = train(config, out=tmp_path).summary
    assert (summary["eval"]["mean_return"], summary["steps"]) == (best, 4000)


@pytest.mark.parametrize(("ending", "value"), [("terminated", 0.5 * 7), ("truncated", 0.5 * 7 / (1 - 0.25))])
def test_the_teams_value_counts_what_follows_a_time_limit(tmp_path, ending, value):
    settings = {"exploration_final_eps": 1, "td_lambda": 0, "buffer_size": 500, "mixer": "vdn"}
    config = lesson(env={"ending": ending}, gamma=0.5, learning_rate={"start": 0.01, "end": 0}, **settings)
    with opened_learner(config, tmp_path) as learner:
        learner.learn(lambda: None)
    first = learner.groups["others"].share.tensor(np.float32([[1, 0, 0, 1, 0], [1, 0, 0, 0, 1]]))
    assert learner.groups["others"].policy.actor(first).amax(1).sum().item() == pytest.approx(value, abs=0.2)


def test_a_recurrent_team_remembers_and_a_resumed_run_goes_on(tmp_path):
    config = lesson(
        2000, {"forgetful": True}, recurrent=True, n_steps=5, policy_kwargs={"lstm_hidden_size": 8}
    )
    assert train(config, out=tmp_path).summary["eval"]["mean_return"] == 1
    summary = train(tmp_path, ["train.steps=2200"], resume=True).summary
    assert (summary["steps"], summary["eval"]["mean_return"]) == (2200, 1)


@pytest.mark.parametrize("algorithm", ["mappo", "qmix"])
def test_a_presets_budget_is_in_env_steps_for_either_team_learner(algorithm):
    options = load_config("smac_3m", {"train.algorithm": algorithm}).train
    assert options.count == "env_steps"
    assert options.hyperparameter_model.parse(options.hyperparameters)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"train.hyperparameters.clip_range": 0.1}, "clip_range"),
        ({"train.hyperparameters": {"mixer": "vdn", "hypernet_embed": 8}}, "no effect with mixer vdn"),
        ({"train.hyperparameters.buffer_size": 10**12}, "the buffer would take"),
        ({"train.groups": {"one": ["a"]}}, "qmix cannot honour it"),
        ({"train.algorithm": "dqn"}, "train.count: sb3's dqn cannot honour it"),
    ],
)
def test_what_cannot_work_is_refused(tmp_path, changes, message):
    with pytest.raises(ConfigError, match=message):
        train(lesson(), changes, out=tmp_path / "run")
