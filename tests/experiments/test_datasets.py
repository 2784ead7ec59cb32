"""`run.dataset`, read back through Minari."""

import json
import resource
import signal
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.utils.env_checker import data_equivalence

from simdeck import ConfigError, UnavailableError
from simdeck.core.spaces import Tree
from simdeck.experiments.run import run
from tests.experiments.test_run_faults import cart_pole, command
from tests.toys import Replay, toy

pytestmark = pytest.mark.usefixtures("toy_envs")
ROOT = Path(__file__).parents[2]
RECORD = {"run.dataset": True, "run.episodes": 2}


def load(folder, name="agent-v0"):
    import minari

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MINARI_DATASETS_PATH", str(Path(folder, "datasets")))
        return minari.load_dataset(name)


def assert_replays(dataset):
    """The recovered env, given the stored actions, gives the stored observations and rewards exactly."""
    seen, taken = Tree(dataset.observation_space), Tree(dataset.action_space)
    starts = dataset.storage.get_episode_metadata(range(dataset.total_episodes))
    with closing(dataset.recover_environment()) as env:
        for episode, start in zip(dataset, list(starts), strict=True):
            observation, _ = env.reset(seed=start.get("seed"), options=start.get("options"))
            for step in range(len(episode) + 1):
                stored = [column[step] for column in seen.flatten(episode.observations)]
                assert all(map(np.array_equal, seen.flatten(observation), stored))
                if step < len(episode):
                    action = taken.unflatten([column[step] for column in taken.flatten(episode.actions)])
                    observation, *rest, _ = env.step(action)
                    assert rest == [
                        episode.rewards[step],
                        episode.terminations[step],
                        episode.truncations[step],
                    ]


def precise(observation, info):
    return np.array([1 / 3])


def shapes(kind="storable"):
    odd = spaces.Text(5, min_length=1) if kind == "storable" else spaces.Sequence(spaces.Discrete(2))
    parts = {
        "picture": spaces.Box(0, 255, (40, 40, 3), np.uint8),
        "pair": spaces.Tuple([spaces.Discrete(3), odd]),
    }
    return Replay(spaces.Dict(parts), action_space=spaces.Dict({"keys": spaces.MultiBinary(3)}))


@pytest.mark.train
@pytest.mark.parametrize(
    ("config", "policy"),
    [
        (toy(wrappers=["episodic_life", "clip_reward"]), "random"),
        ({"env": {"type": "gymnasium", "id": "Pendulum-v1"}}, f"{__name__}:precise"),
        ({"env": {"type": f"{__name__}:shapes"}, "wrappers": [{"time_limit": {"max_steps": 3}}]}, "random"),
    ],
)
def test_a_dataset_is_lossless_and_replays_in_its_recovered_env(config, policy):
    finished = run(config, {**RECORD, "run.policy": policy})
    dataset = load(finished.folder)
    assert dataset.total_steps == finished.summary["steps"]
    assert_replays(dataset)
    assert [each.name for each in (finished.folder / "datasets").iterdir()] == ["agent-v0"]


@pytest.mark.train
@pytest.mark.parametrize("preset", ["nes_demo", "md_macro_fast", "sc2_demo"])
def test_a_backends_dataset_replays(preset):
    assert_replays(
        load(run(preset, {**RECORD, "wrappers": ["inherit", {"time_limit": {"max_steps": 4}}]}).folder)
    )


@pytest.mark.train
def test_datasets_of_one_env_combine_whatever_their_runs_were(monkeypatch):
    import minari

    other = {"seed": 2, "run.episodes": 1, "run.policy": "constant", "run.videos": 1, "vector.num_envs": 2}
    parts = [
        load(run(toy(), {**RECORD, "vector.executor": "serial", **settings}, out=name).folder)
        for name, settings in (("first", {"seed": 1}), ("second", other))
    ]
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(Path("first/datasets").resolve()))
    whole = minari.combine_datasets(parts, "whole-v0")
    assert whole.total_episodes == 3
    assert_replays(whole)
    with pytest.raises(ValueError, match="different values"):
        minari.combine_datasets([whole, load(run(toy(length=3), RECORD).folder)], "mixed-v0")


@pytest.mark.train
def test_reset_options_keep_their_types():
    options = {"flag": True, "text": "null", "goal": {"at": [[1.5, 2], [3, 4]], "names": ["a", "é"], "n": 3}}
    folder = run(toy(), {**RECORD, "run.reset_options": options | {"unset": None}}).folder
    (start,) = load(folder).storage.get_episode_metadata([0])
    assert json.loads(json.dumps(start["options"], default=lambda array: array.tolist())) == options


@pytest.mark.train
def test_a_backend_takes_its_stored_options():
    limit = {"wrappers": ["inherit", {"time_limit": {"max_steps": 2}}]}
    options = {"run.reset_options": {"game_seed": 5, "map": None}, "run.episodes": 1}
    assert_replays(load(run("sc2_demo", RECORD | limit | options).folder))


@pytest.mark.train
@pytest.mark.parametrize(
    "value", [[1, "a"], [[1], [2, 3]], [{"x": 1}], [None], 2**70, [0] * 5000, {"a/b": 1}]
)
def test_a_reset_option_that_minari_would_change_is_refused_before_any_episode(value):
    with pytest.raises(ConfigError, match=r"cannot store run\.reset_options\.odd"):
        run(toy(), {**RECORD, "run.reset_options": {"odd": value}}, out="run")
    assert not Path("run/episodes.jsonl").exists()


@pytest.mark.train
def test_each_agent_has_a_dataset_with_its_own_steps_and_infos():
    folder = run(toy("Team"), RECORD).folder
    assert [each.rewards.tolist() for each in load(folder, "short-v0")] == [[1, 2, 3]] * 2
    assert [each.infos["lives"].tolist() for each in load(folder, "long-v0")] == [[2] * 4 + [1] * 4 + [0]] * 2


@pytest.mark.train
def test_a_dataset_does_not_depend_on_the_workers():
    config = {"env": {"type": "gymnasium", "id": "CartPole-v1"}, "run": {"episodes": 8, "dataset": True}}
    alone, spread = (
        load(run(config, more).folder) for more in ([], ["vector.num_envs=4", "vector.workers=2"])
    )
    assert data_equivalence([vars(each) for each in alone], [vars(each) for each in spread], exact=True)


@pytest.mark.train
def test_a_killed_run_keeps_its_episodes_and_mends_a_damaged_file_when_it_goes_on():
    config = cart_pole(signal.SIGKILL, at=3)
    Path("fuse").touch()
    assert command(config, "run.dataset=true", "--out", "out").returncode == -signal.SIGKILL
    returns = run(config).summary["returns"]
    assert [each.rewards.sum() for each in load("out")] == returns[:3]
    Path("out/datasets/agent-v0/data/main_data.hdf5").write_bytes(b"cut short")
    run(config, ["run.dataset=true"], out="out")
    assert [each.rewards.sum() for each in load("out")] == returns


@pytest.mark.train
def test_a_space_that_minari_cannot_store_is_refused_before_any_episode():
    with pytest.raises(ConfigError, match=r"cannot store the observation\['pair'\]\[1\], a Sequence"):
        run({"env": {"type": f"{__name__}:shapes", "kind": "odd"}}, RECORD, out="out")
    assert not Path("out").exists()


@pytest.mark.train
def test_a_dataset_that_was_put_in_the_folder_is_not_overwritten():
    theirs = Path("out/datasets/agent-v0/data")
    theirs.mkdir(parents=True)
    with pytest.raises(ConfigError, match="agent-v0 already holds results"):
        run(toy(), RECORD, out="out")
    assert theirs.exists()


@pytest.mark.train
def test_a_write_that_would_fail_is_found_before_hdf5_tries_it():
    before = resource.getrlimit(resource.RLIMIT_FSIZE)

    def limit_files(result):
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, before[1]))

    try:
        with pytest.raises(OSError, match=r"File too large.*agent-v0"):
            run(toy(), RECORD, out="out", on_episode=limit_files)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
    assert load("out").total_episodes == 1
    assert load(run(toy(), RECORD, out="out").folder).total_episodes == 2


def test_without_minari_the_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "minari", None)
    with pytest.raises(UnavailableError, match=r"run\.dataset needs the module minari.*\[datasets\]"):
        run(toy(), RECORD)


@pytest.mark.train
def test_the_example_clones_a_policy_that_balances_the_pole():
    config = {"env": {"type": "gymnasium", "id": "CartPole-v1"}, "run": {"episodes": 4}}
    run(config, ["run.dataset=true", "run.policy=tests.experiments.test_run:lean"], out="teacher")
    example = ROOT / "examples/clone_behaviour.py"
    subprocess.run([sys.executable, example, "teacher", "clone.pt", "--updates=400"], check=True, timeout=300)
    clone = run(config, ["seed=1", f"run.policy={example}:Clone", "run.policy_options.weights=clone.pt"])
    assert clone.summary["mean_return"] > 200  # Random actions last about 22 steps.
