import pytest
from s2clientprotocol import error_pb2

from simdeck import ConfigError
from simdeck.envs.sc2 import SC2MultiEnv, make_action
from simdeck.envs.sc2.features.tables import BEGINNING_ORDER_ACTIONS
from tests.envs.sc2.rigs import attached, charge


@pytest.fixture
def games(new_game):
    return new_game(), new_game()


@pytest.fixture
def duel_with(games, closer):
    return lambda **options: closer(SC2MultiEnv(attached(*games, **options)))


def test_the_game_advances_to_the_earliest_delay_and_ignores_who_is_not_due(games, duel_with):
    env = duel_with()
    _, infos = env.reset(seed=0)
    actions = {
        "player_1": charge(infos["player_1"], delay=4),
        "player_2": charge(infos["player_2"], delay=10),
    }
    seen = []
    for _ in range(4):
        first, second = env.step(actions)[4].values()
        seen.append(
            (first["game_loop"], first["due"], second["due"], first["action_result"], second["action_result"])
        )
    assert seen == [
        (4, True, False, "Success", "Success"),
        (8, True, False, "Success", "NotDue"),
        (10, False, True, "Success", "NotDue"),
        (12, True, False, "NotDue", "Success"),
    ]
    assert [len(game.sent("action")) for game in games] == [3, 2]


def test_only_an_agent_that_is_not_due_may_be_left_out(duel_with):
    env = duel_with()
    env.reset(seed=0)
    with pytest.raises(ValueError, match="player_2 is due"):
        env.step({"player_1": make_action()})
    with pytest.raises(ValueError, match="no agent 'player_3'"):
        env.step({"player_3": make_action()})
    env.step({"player_1": make_action(delay=1), "player_2": make_action(delay=9)})
    assert env.step({"player_1": make_action(delay=1)})[4]["player_2"]["game_loop"] == 2


def test_one_wins_what_the_other_loses_game_after_game(duel_with):
    env = duel_with(races=["terran", "zerg"], battle_reward=0.01)
    for seed in range(2):
        _, infos = env.reset(seed=seed)
        while env.agents:
            _, rewards, terminations, _, infos = env.step(
                {agent: charge(infos[agent]) for agent in env.agents}
            )
            assert sum(rewards.values()) == 0
        assert all(terminations.values())
        assert sorted(info["outcome"] for info in infos.values()) == [-1, 1]


def test_each_sees_its_own_side_and_the_critic_sees_both(duel_with):
    env = duel_with(races=["zerg", "protoss"], value_feature=True)
    observations, _ = env.reset(seed=0)
    zerg, protoss = observations.values()
    assert (zerg["scalar_info"]["home_race"], zerg["entity_num"]) == (2, 11)
    assert (protoss["scalar_info"]["home_race"], protoss["entity_num"]) == (3, 6)
    assert zerg["value_feature"]["total_unit_count"] == 17
    assert zerg in env.observation_space("player_1")


def test_an_unknown_reset_option_or_a_bad_value_raises(duel_with):
    env = duel_with()
    with pytest.raises(ConfigError, match="unknown reset option "):
        env.reset(options={"weather": 1})
    with pytest.raises(ConfigError, match="game_seed"):
        env.reset(options={"game_seed": -1})


def test_the_critic_sees_the_builds_that_the_game_took(games, duel_with):
    env = duel_with(value_feature=True)
    env.reset(seed=0)
    barracks = make_action("Build_Barracks_pt", selected_units=[1], target_location=70)
    actions = {"player_1": barracks, "player_2": make_action()}
    assert not env.step(actions)[0]["player_1"]["value_feature"]["cumulative_stat"].any()  # It was refused.

    def accept(request, response):
        if request.HasField("action"):
            response.action.result[0] = error_pb2.Success

    games[0].tamper = accept
    built, idle = (each["value_feature"] for each in env.step(actions)[0].values())
    assert BEGINNING_ORDER_ACTIONS[built["beginning_order"][0]] == barracks["action_type"]
    assert (built["bo_location"][0], built["cumulative_stat"].sum(), idle["cumulative_stat"].sum()) == (
        70,
        1,
        0,
    )
