import gymnasium
import pytest
from pettingzoo.test import parallel_api_test

from simdeck import ConfigError
from simdeck.envs.sc2 import DiscreteArmy, SC2MultiEnv
from simdeck.envs.sc2.discrete import Order
from simdeck.envs.sc2.scripted import FocusFire
from tests.envs.sc2.rigs import attached, play

SOLDIERS, HEALTH, BUSY, FROM_HOME, ENEMIES = 0, 1, 4, 6, 8


def test_each_order_becomes_its_command(game, env_with):
    env = DiscreteArmy(env_with(fog=False), delay=5)
    env.reset(seed=0)
    assert [env.step(order)[4]["game_loop"] for order in range(6)] == [5, 10, 15, 20, 25, 30]
    commands = [request.actions[0].action_raw.unit_command for request in game.sent("action")]
    attack, move, stop, point = 3674, 3794, 3665, "target_world_space_pos"
    assert [(each.ability_id, each.WhichOneof("target"), len(each.unit_tags)) for each in commands] == [
        (attack, point, 9),
        (attack, "target_unit_tag", 9),
        (move, point, 9),
        (stop, None, 9),
        (move, point, 1),
    ]


def test_the_vector_follows_the_fight(env_with):
    env = DiscreteArmy(env_with(), delay=40)
    start, _ = env.reset(seed=0)
    assert start[[SOLDIERS, HEALTH, BUSY, ENEMIES]].tolist() == [9 / 16, 1, 0, 0]
    marching = env.step(Order.ADVANCE)[0]
    journey, marine_speed = (43**2 + 29**2) ** 0.5, 2.25 / 16
    assert marching[BUSY] == 1
    assert (marching[FROM_HOME] - start[FROM_HOME]) * journey == pytest.approx(40 * marine_speed, abs=0.6)


def test_the_scripted_policy_wins_through_the_wrapper(env_with):
    env = DiscreteArmy(env_with(bot={"difficulty": "very_easy"}))
    steps = play(env, FocusFire(env.observation_space, env.action_space).act)
    assert steps[-1][4]["win"]
    assert all(step[0] in env.observation_space for step in steps)


def test_another_env_or_action_is_refused(env_with):
    with pytest.raises(ConfigError, match="wraps the env sc2"):
        DiscreteArmy(gymnasium.make("CartPole-v1"))
    with pytest.raises(ValueError, match="from 0 to 5"):
        DiscreteArmy(env_with()).step(6)


@pytest.fixture
def duel(new_game, closer):
    options = attached(new_game(), new_game(), max_game_loops=1200, ask_abilities=False)
    return closer(DiscreteArmy(SC2MultiEnv(options), {"delay": 16}))


@pytest.mark.parametrize(("fighter", "runner"), [("player_1", "player_2"), ("player_2", "player_1")])
def test_either_of_two_agents_commands_its_own_army(duel, fighter, runner):
    policy = FocusFire(duel.observation_space(fighter), duel.action_space(fighter))
    observations, infos = duel.reset(seed=0)
    while duel.agents:
        actions = {fighter: policy.act(observations[fighter], infos[fighter]), runner: Order.RETREAT}
        observations, rewards, _, _, infos = duel.step(actions)
        assert all(observations[agent] in duel.observation_space(agent) for agent in observations)
    assert rewards == {fighter: 1, runner: -1}


def test_pettingzoo_accepts_the_wrapped_env(duel):
    parallel_api_test(duel, num_cycles=5)
