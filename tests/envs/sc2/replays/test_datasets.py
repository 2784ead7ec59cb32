import json
import os
import pickle
import shutil
import subprocess
import sys
import zlib
from importlib.util import find_spec

import numpy as np
import pytest

from simdeck import ConfigError, UnavailableError
from simdeck.envs import sc2
from simdeck.envs.sc2 import ACTIONS, ReplaySteps, fake_step_data, write_dataset
from simdeck.envs.sc2.features.options import FeatureOptions
from simdeck.envs.sc2.features.strategy import load_strategies
from simdeck.envs.sc2.features.tables import BEGINNING_ORDER_ACTIONS
from simdeck.envs.sc2.replays.folder import DatasetFolder
from simdeck.envs.sc2.scripted import FocusFire
from tests.envs.sc2.features.samples import flat
from tests.envs.sc2.replays.recordings import record

BARRACKS_AT = (64 - 40) * 160 + 30


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    return record(tmp_path_factory.mktemp("recordings") / "game")


@pytest.fixture(scope="module")
def dataset(recording, tmp_path_factory):
    out = tmp_path_factory.mktemp("datasets") / "both"
    write_dataset(recording, out, engine="standin")
    return out


@pytest.fixture
def copy(dataset, tmp_path):
    return shutil.copytree(dataset, tmp_path / "copy")


def side(folder, player):
    steps, start = ReplaySteps(folder), 0
    for game in steps.games:
        if game["player"] == player:
            return [steps[start + index] for index in range(game["steps"])]
        start += game["steps"]
    raise LookupError(player)


def column(steps, key):
    return [flat(step)[key].tolist() for step in steps]


def names(steps):
    return [ACTIONS[index].name for index in column(steps, "action_info/action_type")]


def test_each_command_is_paired_with_the_observation_two_loops_before_it(dataset):
    steps = side(dataset, 1)
    assert names(steps) == ["Train_SCV_quick", "Build_Barracks_pt", "Smart_unit", "Stop_quick"]
    assert column(steps, "scalar_info/time") == [2, 7, 12, 288]
    assert [x[1] for x in column(steps, "entity_info/x")] == [2, 7, 12, 38]


def test_labels_and_masks_are_the_commands(dataset):
    steps = side(dataset, 1)
    assert column(steps, "action_info/delay") == [5, 3, 127, 0]
    assert column(steps, "action_mask/delay") == [True, True, True, False]
    assert column(steps, "action_info/queued") == [0, 1, 0, 0]
    assert column(steps, "action_info/target_location") == [0, BARRACKS_AT, 0, 0]
    assert column(steps, "action_mask/target_location") == [False, True, False, False]
    assert [units[:3] for units in column(steps, "action_info/selected_units")[:2]] == [[0, 3, 0], [1, 4, 0]]
    assert column(steps, "selected_units_num") == [2] * 4


def test_a_mineral_field_is_found_again_under_its_new_tag(dataset):
    gather = side(dataset, 1)[2]
    assert (gather["action_info"]["target_unit"], gather["action_mask"]["target_unit"]) == (2, True)


def test_each_step_knows_the_one_before_and_the_enemies_seen(dataset):
    steps = side(dataset, 1)
    for name in ("action_type", "delay", "queued"):
        assert column(steps, f"scalar_info/last_{name}") == [0, *column(steps, f"action_info/{name}")[:-1]]
    assert [marks[:2] for marks in column(steps, "entity_info/last_selected_units")[:3]] == [
        [0, 0],
        [1, 0],
        [0, 1],
    ]
    assert steps[3]["entity_info"]["last_targeted_unit"][:3].tolist() == [0, 0, 1]
    assert [sum(seen) for seen in column(steps, "scalar_info/enemy_unit_type_bool")] == [0, 1, 1, 1]


def test_z_is_in_every_step_and_in_a_file_for_the_env(dataset):
    strategy = next(each for each in load_strategies(dataset / "z.json") if each.z.bo_len)
    assert (strategy.map_name, strategy.races, strategy.born_location) == (
        "Flats LE",
        "terranzerg",
        13 * 160 + 10,
    )
    assert ACTIONS[BEGINNING_ORDER_ACTIONS[strategy.z.beginning_order[0]]].name == "Build_Barracks_pt"
    assert (strategy.z.bo_len, strategy.z.bo_location[0], strategy.loop) == (1, BARRACKS_AT, 290)
    for name in ("beginning_order", "bo_location", "cumulative_stat"):
        assert column(side(dataset, 1), f"scalar_info/{name}") == [getattr(strategy.z, name).tolist()] * 4


def test_a_step_is_laid_out_as_blank_step_data(dataset):
    ours, blank = (
        {key: (values.dtype, values.shape) for key, values in flat(step).items()}
        for step in (pickle.loads(pickle.dumps(ReplaySteps(dataset)))[-1], fake_step_data())
    )
    assert ours == blank
    assert len(list(ReplaySteps(dataset))) == 5


def test_sequences_stay_within_a_game_and_their_padding_is_masked(dataset):
    items = list(ReplaySteps(dataset, sequence_length=3))
    assert column(items, "scalar_info/time") == [[2, 7, 12], [288, 0, 0], [2, 0, 0]]
    assert column(items, "first") == [True, False, True]
    assert column(items, "action_mask/action_type")[1] == [True, False, False]
    assert column(items, "entity_num")[1] == [3, 1, 1]  # DI-star's model divides by it.


@pytest.mark.slow
def test_only_the_chosen_players_are_read_and_never_the_bot(tmp_path):
    replays = [record(tmp_path / "won_by_2", winner=2), record(tmp_path / "won_by_bot", winner=2, bot=True)]
    games = write_dataset(replays, tmp_path / "out", engine="standin", players="winners").games
    assert [(game["replay"], game["player"], game["result"]) for game in games] == [
        ("won_by_2", 2, "victory")
    ]


def test_hiding_z_from_the_steps_leaves_the_z_file_whole(recording, tmp_path):
    steps = write_dataset(
        recording, tmp_path, engine="standin", players=1, feature={"beginning_order_prob": 0}
    )
    assert not steps[0]["scalar_info"]["beginning_order"].any()
    assert [each.z.beginning_order.any() for each in load_strategies(tmp_path / "z.json")] == [True]


def test_a_replay_that_is_already_there_is_not_read_again_under_any_name(recording, copy, tmp_path):
    lines = []
    renamed = shutil.copytree(recording, tmp_path / "renamed")
    assert len(write_dataset(renamed, copy, engine="standin", progress=lines.append)) == 5
    assert lines == ["renamed: already there"]


@pytest.mark.slow
def test_a_bad_replay_is_named_and_the_others_are_kept(recording, tmp_path):
    (tmp_path / "ladder" / "week 1").mkdir(parents=True)
    for name in ("week 1/broken.sc2replay", "._twin.SC2Replay", "notes.txt"):
        (tmp_path / "ladder" / name).write_bytes(b"MPQ")
    with pytest.raises(
        ConfigError, match=r"1 of 2 replays could not be read; the others .*\nbroken.sc2replay: "
    ):
        write_dataset([tmp_path / "ladder", recording], tmp_path / "out", engine="standin")
    assert len(ReplaySteps(tmp_path / "out")) == 5


@pytest.mark.slow
def test_a_map_larger_than_the_grid_is_refused_and_can_be_tried_again(tmp_path):
    large = record(tmp_path / "large", size=200)
    with pytest.raises(ConfigError, match=r"200 x 200 .* spatial_size"):
        write_dataset(large, tmp_path / "out", engine="standin")
    steps = write_dataset(large, tmp_path / "out", engine="standin", feature={"spatial_size": (200, 200)})
    assert steps[0]["scalar_info"]["bo_location"][0] == 160 * 200 + 30


def test_an_interrupted_game_leaves_no_file(tmp_path):
    def steps():
        yield fake_step_data()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        DatasetFolder.for_writing(tmp_path, FeatureOptions()).add("game", {}, steps())
    assert list((tmp_path / "games").iterdir()) == []


def test_bad_input_is_refused_before_anything_is_written(recording, copy, tmp_path):
    (tmp_path / "empty").mkdir()
    before = sorted(tmp_path.rglob("*"))
    for replays, out, options, message in [
        (tmp_path / "missing.SC2Replay", tmp_path / "out", {}, "there is no replay"),
        (tmp_path / "empty", tmp_path / "out", {}, "holds no .SC2Replay"),
        ([], tmp_path / "out", {}, "at least one"),
        (recording, tmp_path / "out", {"players": 3}, "players"),
        (recording, tmp_path, {}, "in use and is not a dataset"),
        (recording, copy, {"feature": {"filter_spine": False}}, "was written with filter_spine True"),
    ]:
        with pytest.raises(ConfigError, match=message):
            write_dataset(replays, out, options, engine="standin")
    assert sorted(tmp_path.rglob("*")) == before


def test_a_newer_format_is_refused(copy):
    (copy / "dataset.json").write_text(json.dumps({"format": 2}))
    with pytest.raises(ConfigError, match="has format 2, and this simdeck reads 1"):
        ReplaySteps(copy)


@pytest.mark.parametrize(
    "damage", [lambda data: data[:-9], lambda data: b"", lambda data: data[:50] + b"????" + data[54:]]
)
def test_a_damaged_steps_file_is_named(copy, damage):
    for file in copy.glob("games/*.steps"):
        file.write_bytes(damage(file.read_bytes()))
    with pytest.raises(ConfigError, match=r"\.steps is damaged at step 0"):
        ReplaySteps(copy)[0]


@pytest.mark.slow
def test_a_saved_episode_gives_back_the_actions_that_were_played(tmp_path):
    env = sc2.SC2Env(engine="standin", max_game_loops=400)
    try:
        policy, played, over = FocusFire(env.observation_space, env.action_space), [], False
        observation, info = env.reset(seed=0)
        while not over:
            played.append(policy.act(observation, info))
            observation, _, terminated, truncated, info = env.step(played[-1])
            over = terminated or truncated
        replay = env.save_replay(tmp_path)
    finally:
        env.close()
    steps = list(write_dataset(replay, tmp_path / "out", engine="standin"))
    assert len(steps) > 20
    assert column(steps, "action_info/action_type")[:10] == [
        int(action["action_type"]) for action in played[:10]
    ]
    assert steps[0]["action_info"]["target_location"] == played[0]["target_location"]
    assert steps[0]["spatial_info"]["pathable"].any()


@pytest.mark.slow
def test_the_command_takes_options_from_flags_and_a_file_and_exits_with_2_on_bad_input(recording, tmp_path):
    def run(*arguments):
        command = [sys.executable, "-m", "simdeck", "sc2", "dataset", *arguments, "--out", "out"]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=300)

    (tmp_path / "options.yaml").write_text("engine: standin\nfeature: {filter_spine: false}\n")
    done = run(str(recording), "--options", "options.yaml", "--players", "1", "--spatial-size", "64", "80")
    assert (done.returncode, done.stdout) == (0, "out: 4 steps from 1 game\n")
    assert DatasetFolder(tmp_path / "out").options == FeatureOptions(
        filter_spine=False, spatial_size=(64, 80)
    )
    refused = run(str(recording), "--players", "losers")
    assert (refused.returncode, "players" in refused.stderr, "Traceback" in refused.stderr) == (
        2,
        True,
        False,
    )


def test_the_recorded_terran_game_becomes_a_dataset(test_data, tmp_path):
    game = test_data / "sc2" / "games" / "tvt"
    write_dataset(game, tmp_path, engine="standin", feature={"spatial_size": (184, 168)})
    entries = json.loads((test_data / "sc2" / "golden" / "reverse_raw_action.json").read_text())
    for player, count in ((1, 28), (2, 49)):
        di_stars = [
            each for each in entries if each["case"].startswith(f"tvt_p{player}") and not each["invalid"]
        ]
        steps = side(tmp_path, player)
        assert len(steps) == len(di_stars) == count
        assert column(steps, "scalar_info/time") == [int(each["case"][-5:]) for each in di_stars]
        assert column(steps, "selected_units_num") == [each["selected_units_num"] for each in di_stars]
        for name in ("action_type", "queued", "target_unit"):
            assert column(steps, f"action_info/{name}") == [each["action"][name] for each in di_stars]
        locations = [divmod(location, 168) for location in column(steps, "action_info/target_location")]
        assert locations == [divmod(each["action"]["target_location"], 160) for each in di_stars]
        assert all((values >= 0).all() for step in steps for values in flat(step).values())


@pytest.mark.skipif(find_spec("torch") is not None, reason="torch is installed")
def test_the_torch_dataset_says_how_to_get_torch():
    with pytest.raises(UnavailableError, match=r"needs the module torch.*\[train\]"):
        _ = sc2.ReplayDataset


@pytest.mark.train
@pytest.mark.parametrize("workers", [0, 1])
def test_a_torch_loader_batches_the_steps(dataset, workers):
    import torch

    steps = sc2.ReplayDataset(dataset)
    assert isinstance(steps, torch.utils.data.Dataset)
    (batch,) = torch.utils.data.DataLoader(steps, batch_size=5, num_workers=workers, timeout=120 * workers)
    for key, tensor in flat(batch).items():
        expected = np.stack([flat(step)[key] for step in ReplaySteps(dataset)])
        np.testing.assert_array_equal(tensor.numpy(), expected, strict=True)
    sequences = next(iter(torch.utils.data.DataLoader(sc2.ReplayDataset(dataset, 3), batch_size=2)))
    assert sequences["entity_info"]["unit_type"].shape == (2, 3, 512)


@pytest.mark.parametrize("pattern", ["dataset.json", "games/*.json"])
def test_a_huge_file_in_a_dataset_is_refused_unread(copy, pattern):
    os.truncate(next(copy.glob(pattern)), 6 * 2**30)
    with pytest.raises(ConfigError, match="larger than the limit of 1 MiB"):
        ReplaySteps(copy)


def test_a_block_that_unpacks_to_more_than_a_step_is_refused(copy):
    bomb = zlib.compress(bytes(20 * 2**20))
    for file in copy.glob("games/*.steps"):
        file.write_bytes(bomb + np.array([0, len(bomb)] * 4, "<u8").tobytes())
        description = json.loads(file.with_suffix(".json").read_text())
        file.with_suffix(".json").write_text(json.dumps(description | {"steps": 1}))
    with pytest.raises(ConfigError, match="does not hold one step"):
        ReplaySteps(copy)[0]
