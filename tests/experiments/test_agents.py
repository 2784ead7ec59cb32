"""A policy for each agent, and each agent's results."""

import pytest

from simdeck import ConfigError, load_config
from simdeck.experiments.run import evaluate, run

pytestmark = pytest.mark.usefixtures("toy_envs")
POLICIES = "tests.experiments.envs"
THREE_TO_ONE = {
    "policy": {"left": "constant", "right": f"{POLICIES}:by_name"},
    "policy_options": {"left": {"action": 3}},
}


def duel(**options):
    return {"env": {"type": "duel"}, "run": {"episodes": 4, **options}}


def test_each_agent_has_its_own_policy_options_return_and_measures():
    finished = run(duel(**THREE_TO_ONE))
    summary = finished.summary
    assert (summary["mean_return"], summary["measures"]) == (0, {"win": 0.5})
    assert summary["agent_mean_returns"] == {"left": 2, "right": -2}
    # The lower bound after n wins in n is the rate that gives them one time in 40.
    assert summary["agents"]["left"]["measures"]["win"] == {
        "value": 1,
        "interval": [pytest.approx(0.025 ** (1 / 4), abs=1e-4), 1],
    }
    assert run(finished.folder).summary["digest"] == summary["digest"]


def test_only_the_scored_agents_count():
    summary = evaluate(load_config(duel(**THREE_TO_ONE, scored_agents=["right"])))
    assert (summary["returns"], summary["measures"]) == ([-2] * 4, {"win": 0})
    assert [score["scored"] for score in summary["agents"].values()] == [False, True]


def test_the_agents_that_are_not_named_can_be_the_scored_ones():
    policy = {"left": "constant", "others": f"{POLICIES}:by_name"}
    assert evaluate(load_config(duel(policy=policy, scored_agents=["others"])))["mean_return"] == 1


@pytest.mark.parametrize(
    ("options", "lead"),
    [
        ({"policy": f"{POLICIES}:by_name"}, 0 - 1),
        ({"policy": f"{POLICIES}:ByName", "policy_options": {"more": 2}}, 2 - 3),
        ({"policy": {"right": "constant", "others": f"{POLICIES}:with_model"}}, 3 - 0),
    ],
)
def test_a_policy_is_told_its_agent_only_if_it_requires_that(options, lead):
    assert evaluate(load_config(duel(**options)))["agent_mean_returns"]["left"] == lead


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"policy": {"left": "random"}}, "right has no policy; add run.policy.right or run.policy.others"),
        ({"policy": {"lefft": "random", "others": "random"}}, "no agent lefft; did you mean left"),
        ({"scored_agents": ["middle"]}, "run.scored_agents: the env has no agent middle; it has left, right"),
        ({"policy": {"left": "randm"}}, "run.policy.left: unknown policy 'randm'; did you mean random"),
        ({"policy": {}}, "run.policy: "),
        ({"policy": {"left": ["random"]}}, "run.policy.left: should be"),
        ({**THREE_TO_ONE, "policy_options": {"action": 3}}, "should be mappings under left, right"),
        (
            {**THREE_TO_ONE, "policy_options": {"left": {"acton": 3}}},
            "run.policy_options.left.acton: unknown",
        ),
        ({**THREE_TO_ONE, "policy_options": {"left": {"action": 9}}}, "run.policy_options.left.action: .*9"),
        ({**THREE_TO_ONE, "policy_options": {"right": {"speed": 9}}}, "run.policy.right: .*'speed'"),
    ],
)
def test_a_wrong_mapping_is_refused_under_its_own_key(options, message):
    with pytest.raises(ConfigError, match=message):
        run(duel(**options))
