import pytest

from simdeck import ConfigError, load_config
from simdeck.envs.sc2.options import SC2MultiOptions, SC2Options


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"engine": "standin", "map": "KairosJunction"}, "only Arena"),
        ({"engine": "standin", "version": "4.10.0"}, "version: only for engine launch"),
        ({"engine": "standin", "bot": None}, "needs a bot"),
        ({"engine": "standin", "bot": {"build": "air"}}, "no choice of build"),
        ({"engine": "standin", "recording": "frames", "race": "zerg"}, "race: cannot be chosen"),
        ({"engine": "attach"}, "one port for each agent"),
        ({"engine": "attach", "ports": [5000], "relaunch_every": 2}, "cannot be restarted"),
        ({"ports": [5000]}, "ports: only for engine attach"),
        ({"recording": "frames"}, "recording: only for engine standin"),
        ({"version": 4.10}, "all three parts"),
        ({"version": "4.10.9"}, "unknown version 4.10.9; name a release .* Base75689, or latest"),
        ({"reward": "a:b", "battle_reward": 1}, "replaces battle_reward"),
        ({"z_file": "a", "z_replay": "b"}, "not both"),
        ({"score_reward": True, "battle_reward": 1}, "score_reward replaces battle_reward"),
        ({"zero_z_exceed_loop": True}, "only with z_file or z_replay"),
        ({"engine": "standin", "map": "MoveToBeacon"}, "set bot to null"),
        ({"races": ["zerg", "zerg"]}, "races: .*write race and bot.race"),
        ({"realtime": True}, "no real-time mode"),
        ({"step_mul": 8}, "delay is the length"),
        ({"disable_fog": True}, "means the opposite"),
        ({"z_player": 2}, "only with z_replay"),
        ({"max_game_loops": 2**19}, "max_game_loops"),
    ],
)
def test_options_that_cannot_take_effect_are_refused(options, message):
    with pytest.raises(ConfigError, match=message):
        SC2Options.parse(options)


def test_two_agents_cannot_attach_to_one_game():
    with pytest.raises(ConfigError, match=r"ports: \[5000, 5001\]"):
        SC2MultiOptions.parse(engine="attach", ports=[6000, 6000])


def test_options_survive_a_round_trip_through_json():
    options = SC2Options.parse(version="4.10", map="my.SC2Map", bot=None, feature={"spatial_size": (8, 9)})
    assert options.version == "4.10.0"
    assert SC2Options.parse(options.model_dump(mode="json")) == options


def test_a_map_file_is_relative_to_its_config(tmp_path):
    (tmp_path / "game.yaml").write_text("env: {type: sc2, map: maps/Mine.SC2Map}")
    assert load_config(tmp_path / "game.yaml").env.options["map"] == str(tmp_path / "maps" / "Mine.SC2Map")


def test_di_stars_names_for_the_map_and_the_limit_are_taken():
    options = SC2Options.parse(map_name="KingsCove", game_steps_per_episode=500)
    assert (options.map, options.max_game_loops) == ("KingsCove", 500)
