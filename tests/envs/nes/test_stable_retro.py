"""stable-retro's definitions, with its own code as the judge."""

import gzip
import hashlib
import itertools
import json
import shutil

import numpy as np
import pytest
import stable_retro as peer

from simdeck import ConfigError
from simdeck.envs.nes import NesOptions, catalog, stable_retro
from simdeck.envs.nes.controls import STANDARD_ACTIONS
from simdeck.envs.nes.rules import Rules
from tests.envs.nes.helpers import CATCH, LIVES, SCORE, random_actions, unknown_rom

FOLDERS = list(stable_retro.definitions().values())


@pytest.fixture
def integration(nes, tmp_path):
    """Our game in stable-retro's layout, under a hash that simdeck does not know."""
    folder = tmp_path / "Catch-Nes-v0"
    folder.mkdir()
    env = nes()
    env.reset(seed=0)
    (folder / "Level1.state").write_bytes(gzip.compress(env.snapshot().machine))
    (folder / "rom.nes").write_bytes(unknown_rom())
    (folder / "rom.sha").write_text(hashlib.sha1(unknown_rom()[16:]).hexdigest() + "\n")
    files = {
        "data": {
            "info": {"score": {"address": SCORE, "type": "|u1"}, "lives": {"address": LIVES, "type": "|i1"}}
        },
        "scenario": {
            "reward": {
                "variables": {"score": {"reward": 2}, "lives": {"penalty": 5}},
                "time": {"reward": -0.25},
            },
            "done": {"variables": {"lives": {"op": "less-than", "reference": 1}}},
        },
        "metadata": {"default_state": "Level1"},
    }
    for name, content in files.items():
        (folder / f"{name}.json").write_text(json.dumps(content))
    return folder


@pytest.fixture
def installed(integration, monkeypatch):
    monkeypatch.setattr(stable_retro, "definitions", lambda: {integration.name: integration})
    catalog._stable_retro_by_hash.cache_clear()
    yield integration
    catalog._stable_retro_by_hash.cache_clear()


def test_an_episode_equals_stable_retros_frame_for_frame(nes, integration):
    ours = nes(game=integration)
    peer.data.Integrations.add_custom_path(str(integration.parent))
    custom, discrete = peer.data.Integrations.CUSTOM_ONLY, peer.Actions.DISCRETE
    with peer.make(
        integration.name, inttype=custom, use_restricted_actions=discrete, render_mode=None
    ) as theirs:
        assert ours.action_space == theirs.action_space
        assert [set(theirs.get_action_meaning(action)) for action in range(36)] == [
            {button.upper() for button in buttons} for buttons in STANDARD_ACTIONS
        ]
        # stable-retro drops 8 columns on each side.
        assert np.array_equal(ours.reset()[0][:, 8:-8], theirs.reset()[0])
        for action in random_actions(1600, choices=36):
            (frame, *rest), (their_frame, *their_rest) = ours.step(action), theirs.step(action)
            assert np.array_equal(frame[:, 8:-8], their_frame)
            assert rest == their_rest
            if rest[1]:
                break
    assert rest[:2] == [-5.25, True]


def test_every_definition_without_lua_agrees_with_stable_retro_on_random_ram():
    random = np.random.default_rng(0)
    emulator = peer.RetroEmulator(str(CATCH))
    try:
        compared = [
            compare(folder, emulator, random) for folder in FOLDERS if not stable_retro.uses_lua(folder)
        ]
    finally:
        del emulator  # stable-retro allows one in a process.
    assert len(compared) >= 276
    assert sum(compared) > len(compared) * 0.9


def compare(folder, emulator, random):
    """Whether the end of the game was among the cases."""
    game = stable_retro.convert(folder)
    rules, data, ram = Rules(game), peer.data.GameData(), bytearray(0x800)
    emulator.configure_data(data)
    assert data.load(str(folder / "data.json"), str(folder / "scenario.json"))
    addresses = sorted({address for variable in game.variables.values() for address in variable.addresses})
    previous, ended = None, False
    for turn in range(24):
        for address in addresses:
            ram[address] = int(random.choice([0, 0, 1, 255]) if turn % 4 else random.integers(256))
            data.memory.assign(address, "|u1", ram[address])
        data.update_ram()
        current = rules.measure(ram)
        assert current == data.lookup_all(), folder.name
        if previous is not None:
            assert rules.reward(previous, current) == pytest.approx(data.current_reward(), rel=1e-4), (
                folder.name
            )
            assert rules.is_over(previous, current) == data.is_done(), folder.name
            ended |= data.is_done()
        previous = current
    if game.actions:
        counts = [len(group) for group in data.valid_actions()]
        assert len(game.actions) == np.prod(counts)
    return ended


def test_a_lua_definition_is_refused_by_name_unless_the_user_brings_a_reward():
    names = [folder.name for folder in FOLDERS if stable_retro.uses_lua(folder)]
    assert len(names) >= 22
    for name in names:
        with pytest.raises(ConfigError, match=f"{name} with a Lua script"):
            NesOptions.parse(game=name)
        NesOptions.parse(game=name, reward="operator:sub")


def test_a_state_from_stable_retros_wheel_loads(nes):
    # The same kind of cartridge as ours, so its state fits. A game starts with two spare lives.
    state = stable_retro.definitions()["SuperMarioBros-Nes-v0"] / "Level1-1.state"
    env = nes(rom=CATCH, game={"variables": {"lives": 0x75A}}, state=state)
    assert env.reset()[1]["lives"] == 2


def test_a_rom_that_matches_by_hash_needs_no_set_up(nes, installed, tmp_path):
    rom = shutil.move(installed / "rom.nes", tmp_path / "download.nes")
    for env in nes(rom=rom), nes(rom=rom, game="Catch-Nes"):
        assert env.reset()[1] == {"score": 0, "lives": 3, "choice": {"state": "Level1"}}
        assert env.step(0)[1] == -0.25
    assert nes(rom=rom, state="Level1.state").reset()[1]["lives"] == 3
    with pytest.raises(ConfigError, match="not the ROM of Catch-Nes-v0"):
        nes(rom=CATCH, game="Catch-Nes")


def test_a_rom_that_matches_a_lua_definition_plays_and_says_why_it_has_no_reward(nes, installed):
    (installed / "scenario.json").write_text('{"reward": {"script": "lua:score"}}')
    with pytest.warns(UserWarning, match="no reward is known.*Lua script"):
        env = nes(rom=installed / "rom.nes")
    assert env.reset()[1]["lives"] == 3


def test_every_type_and_operation_agrees_with_stable_retro(tmp_path):
    random = np.random.default_rng(0)
    types = ["|u1", "|i1", "<i2", ">d3", "=n2", "><u4", "<>u4", ">=d3", "<=i4", "<>n5"]
    info = {f"v{n}": {"address": 8 * n, "type": kind} for n, kind in enumerate(types)}
    unreadable = {"far": {"address": 0x900, "type": "|u1"}}
    (tmp_path / "data.json").write_text(json.dumps({"info": info | unreadable}))
    operations = ["equal", "negative-equal", "not-equal", "less-than", "greater-than", "less-or-equal"]
    operations += ["greater-or-equal", "nonzero", "zero", "positive", "negative", "sign", "noop"]
    emulator = peer.RetroEmulator(str(CATCH))
    try:
        for op, measurement in itertools.product(operations, ["absolute", "delta"]):
            test = {"op": op, "reference": int(op != "noop"), "measurement": measurement}
            reward = {"variables": {"v1": test | {"reward": 2, "penalty": 3}}}
            scenario = {"reward": reward} if measurement == "delta" else {"rewards": [reward, {}]}
            scenario |= {
                "done": {"variables": {"v1": test}},
                "actions": [[[], ["A"], ["A"]], [["B"], ["UP"]]],
            }
            (tmp_path / "scenario.json").write_text(json.dumps(scenario))
            compare(tmp_path, emulator, random)
    finally:
        del emulator


@pytest.mark.parametrize("missing", ["scenario.json", "data.json scenario.json", "metadata.json", "rom.sha"])
def test_a_folder_may_lack_files(nes, integration, missing):
    for name in missing.split():
        (integration / name).unlink()
    assert nes(game=integration).reset()[1]["choice"]["state"] == (
        "power_on" if "meta" in missing else "Level1"
    )


def test_a_folder_may_have_variables_in_the_cartridge_or_with_reserved_names(nes, integration):
    info = {"episode": {"address": LIVES, "type": "|u1"}, "slot": {"address": 0x6020, "type": "|u1"}}
    (integration / "data.json").write_text("\ufeff" + json.dumps({"info": info}), encoding="utf-8")
    (integration / "scenario.json").write_text("{}")
    (integration / "metadata.json").write_text('{"default_player_state": ["Level1", "Other"]}')
    assert nes(game=integration).reset()[1] == {"episode_": 3, "slot": 0, "choice": {"state": "Level1"}}


def test_a_missing_default_state_matters_only_if_an_episode_starts_there(nes, integration):
    (integration / "Level1.state").unlink()
    assert nes(game=integration, state="power_on").reset()[1]["choice"] == {"state": "power_on"}
    with pytest.raises(ConfigError, match=r"Level1\.state: No such file.*power_on"):
        nes(game=integration)


def lives(test):
    return f'{{"done": {{"variables": {{"lives": {test}}}}}}}'


def score(test):
    return f'{{"reward": {{"variables": {{"score": {test}}}}}}}'


@pytest.mark.parametrize(
    ("file", "content", "named"),
    [
        ("scenario", "{", ""),
        ("scenario", '{"reward": {}}, "done": {}}', ""),
        ("scenario", '{"done": {}, "done": {}}', "duplicate key done"),
        ("scenario", '{"Reward": {}}', "Reward"),
        ("scenario", '{"reward": {"score": {"reward": 1}}}', "reward.score"),
        ("scenario", '{"reward": {"variables": {"scor": {"reward": 1}}}}', "reward.variables.*'scor'"),
        ("scenario", '{"reward": {"time": {"penalty": "0.1"}}}', "time.penalty"),
        ("scenario", '{"done": {"nodes": {"a": {"variables": {"live": {}}}}}}', "done.nodes.a.*'live'"),
        ("scenario", '{"done": {"condition": "ALL"}}', "done.condition"),
        ("scenario", '{"actions": [[[], ["a"]]]}', "actions.*'a'"),
        ("scenario", lives('{"op": "Equal"}'), "lives.op.*'Equal'"),
        ("scenario", lives('{"op": "equal", "refrence": 1}'), "lives.refrence"),
        ("scenario", lives('{"op": "equal", "reference": 0.5}'), "lives.reference"),
        ("scenario", lives('{"reference": 1}'), "lives.*needs an op"),
        ("scenario", lives('{"measurement": "change"}'), "lives.measurement"),
        ("scenario", lives("0"), "lives"),
        ("scenario", score('{"reward": "1"}'), "score.reward"),
        ("scenario", score('{"reward": true}'), "score.reward"),
        ("scenario", score('{"reward": NaN}'), "score.reward"),
        ("data", '{"score": {"address": 18, "type": "|u1"}}', "score"),
        ("data", '{"info": {"score": {"address": "0x12", "type": "|u1"}}}', "score.address"),
        ("data", '{"info": {"score": {"address": 18.5, "type": "|u1"}}}', "score.address"),
        ("data", '{"info": {"score": {"address": -1, "type": "|u1"}}}', "score.address"),
        ("data", '{"info": {"score": {"address": 18, "type": "u1"}}}', "score.type"),
        ("data", '{"info": {"score": {"address": 18}}}', "score.type"),
        ("metadata", '{"default_state": "Level1"', ""),
        ("metadata", '["Level1"]', "default_state"),
    ],
)
def test_a_slip_is_refused_with_its_file_and_key(tmp_path, file, content, named):
    info = {name: {"address": 0, "type": "|u1"} for name in ("score", "lives")}
    (tmp_path / "data.json").write_text(json.dumps({"info": info}))
    (tmp_path / f"{file}.json").write_text(content)
    with pytest.raises(ConfigError, match=rf"{file}\.json.*{named}"):
        NesOptions.parse(game=tmp_path)


def test_remarks_in_a_scenario_change_nothing(integration):
    plain = stable_retro.convert(integration)
    scenario = json.loads((integration / "scenario.json").read_text())
    scenario["_comment"] = scenario["done"]["//"] = "a note"
    (integration / "scenario.json").write_text(json.dumps(scenario, indent="\t"))
    assert stable_retro.convert(integration) == plain


@pytest.mark.parametrize("content", ["", "# to be written\n", "{}"])
def test_an_empty_game_file_is_refused(tmp_path, content):
    (tmp_path / "game.yaml").write_text(content)
    with pytest.raises(ConfigError, match=r"game\.yaml.*empty"):
        NesOptions.parse(game=tmp_path / "game.yaml")
