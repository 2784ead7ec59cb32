import shutil

import pytest

from simdeck import ConfigError, load_config, make
from simdeck.envs.nes import Game, NesOptions
from simdeck.envs.nes.rules import Rules
from tests.envs.nes.helpers import CATCH

GAME_FILE = """\
# Pays for moving right.
rom: catch.nes
variables:
  x: $15
  lives: {address: 0x13}
reward: {x: 0.5}
done: {variable: lives, change: yes, below: 0}
actions: [[], [RIGHT]]
start: [{frames: 10}, {press: start}, {frames: 2}]
"""


@pytest.mark.parametrize(
    ("variable", "expected"),
    [
        (1, 0x34),
        ({"address": 0, "size": 2}, 0x3412),
        ({"address": 0, "size": 2, "order": "big"}, 0x1234),
        ({"address": [2, 0]}, 0x12FE),
        ({"address": 2, "encoding": "signed"}, -2),
        ({"address": 1, "size": 2, "encoding": "signed"}, 0xFE34 - 0x10000),
        ({"address": 0, "size": 2, "encoding": "bcd", "order": "big"}, 1234),
        ({"address": 0, "size": 2, "encoding": "digits"}, 42),
        ({"address": 0, "size": 2, "encoding": "base100"}, 5218),
        ({"address": 0, "size": 3, "encoding": "tiles", "zero": 0x30}, 40),
        ({"address": 1, "mask": 0x0F}, 4),
    ],
)
def test_variables_decode(variable, expected):
    assert Rules(Game.parse(variables={"v": variable})).measure(b"\x12\x34\xfe") == {"v": expected}


@pytest.mark.parametrize(
    ("term", "before", "after", "expected"),
    [
        (2, 5, 3, -4),  # Not the 254 of unsigned bytes.
        ({"rise": 1}, 5, 3, 0),
        ({"rise": 2, "change": False}, 5, 3, 6),
        ({"fall": -10}, 3, 2, -10),
        ({"rise": 1, "fall": -1, "wraps": True}, 255, 1, 2),
        ({"rise": 1, "fall": -1, "wraps": True}, 1, 255, -2),
        ({"rise": 1, "fall": -1, "ignore_above": 8}, 200, 0, 0),
        ({"rise": 1, "fall": -1, "ignore_above": 8}, 0, 8, 8),
        ({"rise": 1, "fall": 1, "clip": 1}, 200, 0, 1),
    ],
)
def test_a_change_earns_what_its_term_says(term, before, after, expected):
    rules = Rules(Game.parse(variables={"v": 0}, reward={"v": term}))
    assert rules.reward(rules.measure(bytes([before])), rules.measure(bytes([after]))) == expected


def test_conditions_nest():
    out_of_lives = {"all": [{"variable": "a", "equals": 0}, {"variable": "b", "above": 1, "below": 4}]}
    moved = {"variable": "b", "change": True, "differs": 0}
    rules = Rules(Game.parse(variables={"a": 0, "b": 1}, done={"any": [out_of_lives, moved]}))
    still = [{"a": a, "b": b} for a in range(2) for b in range(5)]
    assert [each for each in still if rules.is_over(each, each)] == [{"a": 0, "b": 2}, {"a": 0, "b": 3}]
    assert rules.is_over({"a": 1, "b": 0}, {"a": 1, "b": 1})


@pytest.mark.parametrize(
    ("game", "message"),
    [
        ({"variables": {"score": 1}, "reward": {"scor": 1}}, "did you mean score"),
        ({"done": {"any": [{"variable": "x", "equals": 0}]}}, "no variable 'x'"),
        ({"variables": {"x": 1}, "done": {"variable": "x"}}, "goes together with equals"),
        ({"variables": {"x": 0x8000}}, "outside the console's RAM"),
        ({"variables": {"x": {"address": 0x7FF, "size": 2}}}, "outside the console's RAM"),
        ({"variables": {"x": {"address": 1, "encoding": "tiles"}}}, "zero goes together"),
        ({"bonuses": [{"when": {"variable": "x", "above": 0}, "reward": 1}]}, "no variable 'x'"),
        ({"variables": {"x": True}}, "not a switch"),
        ({"variables": {"x": {"address": [1, 2], "size": 2}}}, "not both"),
        ({"variables": {"choice": 1}}, "is taken"),
        ({"actions": [["jump"]]}, "game.actions.0.0: should be 'a', 'b'"),
        ({"actions": []}, "at least 1"),
        ({"state": "Level1"}, "states has no 'Level1'"),
        ({"rewards": {}}, "did you mean reward"),
        ("cath", "did you mean catch"),
        ("nowhere.yaml", "nowhere.yaml"),
    ],
)
def test_a_wrong_definition_is_refused_with_its_cause(game, message):
    with pytest.raises(ConfigError, match=message):
        NesOptions.parse(game=game)


@pytest.mark.parametrize(
    "saved", [GAME_FILE, "\ufeff" + GAME_FILE.replace("\n", "\r\n")], ids=["clean", "bom"]
)
def test_a_game_file_is_found_beside_the_config_and_played(tmp_path, saved):
    (tmp_path / "games").mkdir()
    shutil.copy(CATCH, tmp_path / "games")
    (tmp_path / "games" / "right.yaml").write_bytes(saved.encode())
    (tmp_path / "exp.yaml").write_text("extends: nes_rom\nenv: {game: games/right.yaml}\n")
    with make(tmp_path / "exp.yaml") as env:
        _, first = env.reset()
        steps = [env.step(1)]
        while not steps[-1][2]:
            steps.append(env.step(1))
        options = env.unwrapped.options
    assert steps[-1][4] == {"x": 208, "lives": 2}
    assert sum(step[1] for step in steps) == (208 - first["x"]) / 2
    assert NesOptions.parse(options.model_dump(mode="json")) == options


def test_a_fault_in_a_game_file_is_given_with_its_line(tmp_path):
    (tmp_path / "game.yaml").write_text(GAME_FILE.replace("RIGHT", "rihgt"))
    with pytest.raises(ConfigError, match=r"game\.yaml:8: actions\.1\.0"):
        load_config("nes_rom", overrides=[f"env.game={tmp_path / 'game.yaml'}"])
