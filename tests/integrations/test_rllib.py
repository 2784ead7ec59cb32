from contextlib import closing

import pytest

from tests.experiments.training.envs import config_of
from tests.toys import toy

pytestmark = pytest.mark.rllib


@pytest.fixture
def env_creator():
    from simdeck.integrations.rllib import env_creator

    return env_creator


@pytest.mark.parametrize("preset", ["nes_demo", "md_macro_fast", "sc2_train"])
def test_single_agent_envs_pass_the_check_that_rllib_uses(env_creator, preset):
    from gymnasium.utils.env_checker import check_env

    with env_creator(preset)({}) as env:
        check_env(env, skip_render_check=True)


@pytest.mark.parametrize("preset", ["carla_demo", "sc2_1v1"])
def test_multi_agent_envs_pass_rllibs_check(env_creator, preset):
    from ray.rllib.utils.pre_checks.env import check_multiagent_environments

    with closing(env_creator(preset)({})) as env:
        check_multiagent_environments(env)


@pytest.mark.parametrize(("name", "returns"), [("Cue", 8), ("counter_team", 3 + 10)])
def test_rllibs_env_runners_sample_whole_episodes(env_creator, name, returns):
    from ray.rllib.algorithms.ppo import PPOConfig
    from ray.rllib.env.multi_agent_env_runner import MultiAgentEnvRunner
    from ray.rllib.env.single_agent_env_runner import SingleAgentEnvRunner
    from ray.tune import register_env

    register_env(name, env_creator(config_of(name, ["flatten", "scale"] * (name != "Cue"))))
    config = PPOConfig().environment(name)
    if name == "Cue":
        runner, measure = SingleAgentEnvRunner(config=config), len
    else:
        config.multi_agent(policies={"shared"}, policy_mapping_fn=lambda *_, **__: "shared")
        runner, measure = MultiAgentEnvRunner(config=config), lambda episode: episode.get_return()
    try:
        assert [measure(episode) for episode in runner.sample(num_episodes=2)] == [returns] * 2
    finally:
        runner.stop()


def test_a_game_that_ends_in_a_time_limit_for_the_last_agent_is_truncated(env_creator):
    with closing(env_creator(config_of("counter_team"))()) as env:
        env.reset()
        steps = [env.step(dict.fromkeys(env.agents, 0)) for _ in range(4)]
    assert [(step[2]["__all__"], step[3]["__all__"]) for step in steps] == [(False, False)] * 3 + [
        (False, True)
    ]


def test_env_config_sets_options_and_a_configs_seed_differs_between_envs(env_creator):
    from ray.rllib.env import EnvContext

    def cues(create, worker):
        with create(EnvContext({"offset": 10}, worker_index=worker)) as env:
            return tuple(env.reset()[0][0] for _ in range(30))

    first, second = (env_creator(config_of(), ["seed=1"]) for _ in range(2))
    played = [cues(first, 1), cues(first, 1), cues(first, 2)]
    assert set(played[0]) == {10, 11}
    assert len(set(played)) == 3
    assert cues(second, 1) == played[0]


def test_agents_that_outlive_another_and_reach_the_time_limit_are_bootstrapped(env_creator):
    from ray.rllib.env.multi_agent_episode import MultiAgentEpisode

    with closing(env_creator(toy("Team", [{"time_limit": {"max_steps": 5}}]))()) as env:
        episode = MultiAgentEpisode()
        observations, infos = env.reset()
        episode.add_env_reset(observations=observations, infos=infos)
        while not episode.is_done:
            actions = dict.fromkeys(episode.get_agents_to_act(), 0)
            observations, rewards, terminated, truncated, infos = env.step(actions)
            episode.add_env_step(
                observations, actions, rewards, infos, terminateds=terminated, truncateds=truncated
            )
    ends = {agent: (each.is_terminated, each.is_truncated) for agent, each in episode.agent_episodes.items()}
    assert ends == {"short": (True, False), "long": (False, True)}


def test_evaluation_runners_get_other_seeds_than_training_runners(env_creator):
    from ray.rllib.algorithms.ppo import PPOConfig
    from ray.rllib.env.single_agent_env_runner import SingleAgentEnvRunner
    from ray.tune import register_env

    def first_observation(evaluating):
        register_env("pole", env_creator({"env": {"type": "gymnasium", "id": "CartPole-v1"}, "seed": 1}))
        config = PPOConfig().environment("pole")
        config.in_evaluation = evaluating
        runner = SingleAgentEnvRunner(config=config)
        try:
            return runner.sample(num_episodes=1)[0].get_observations(0).tolist()
        finally:
            runner.stop()

    assert first_observation(False) == first_observation(False) != first_observation(True)
