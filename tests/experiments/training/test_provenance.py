"""A result names the files and variables that made it, and nothing of the user's is replaced or leaked."""

import hashlib
import json
import shutil
from pathlib import Path

import pytest

from simdeck import ConfigError, load_config
from simdeck.experiments.bench.compare import compare, require_same_tasks
from simdeck.experiments.bench.runner import count_jobs, run_suite
from simdeck.experiments.bench.suite import load_suite
from simdeck.experiments.provenance import config_files
from simdeck.experiments.run import run
from simdeck.experiments.training import train
from tests.experiments.training.support import searching

pytestmark = pytest.mark.usefixtures("no_pictures")

ENV = """
import gymnasium

class Pay(gymnasium.Env):
    observation_space, action_space = gymnasium.spaces.Box(0, 1), gymnasium.spaces.Discrete(100)

    def __init__(self, token="", bonus=0, table=None, render_mode=None):
        self.bonus = bonus + len(token)

    def reset(self, *, seed=None, options=None):
        return self.observation_space.low, {}

    def step(self, action):
        return self.observation_space.low, float(action + self.bonus), True, False, {}
"""
CONFIG = {"env": {"type": "pay.py:Pay"}, "run": {"episodes": 3, "policy": "mine.py:act"}}
SECRET = "0070-not-for-files"


@pytest.fixture(autouse=True)
def _project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("pay.py").write_text(ENV)
    write_policy(1)
    Path("exp.json").write_text(json.dumps(CONFIG))


def write_policy(action):
    Path("mine.py").write_text(f"def act(observation, info):\n    return {action}\n")


def edit(name):
    Path(name).write_text(Path(name).read_text() + "# edited\n")


def stopped(config, overrides=None):
    def stop(result):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run(config, overrides, out="run", on_episode=stop)


def holds(folder, text):
    return [
        file.name for file in Path(folder).rglob("*") if file.is_file() and text.encode() in file.read_bytes()
    ]


def test_a_summary_names_each_files_digest():
    assert run(CONFIG).summary["files"] == {
        "env.type": hashlib.sha256(ENV.encode()).hexdigest(),
        "run.policy": hashlib.sha256(Path("mine.py").read_bytes()).hexdigest(),
    }


def test_files_are_found_in_overrides_definitions_folders_and_the_users_own_modules(monkeypatch):
    monkeypatch.syspath_prepend(Path.cwd())
    for folder in ("tables", "lab"):
        Path(folder).mkdir()
    texts = {
        "mine.py": "import numpy, lab.rules",
        "lab/rules.py": "from . import weights",
        "lab/weights.py": "",
        "game.yaml": "rom: game.nes",
        "game.nes": "",
        "tables/data.json": "",
        "tables/server.log": "",
    }
    for name, text in texts.items():
        Path(name).write_text(text)
    overrides = {"env.table": "tables", "train.eval.overrides": ["env.table=game.yaml"]}
    found = {
        str(path.relative_to(Path.cwd())) for path in config_files(load_config(CONFIG, overrides)).values()
    }
    assert found == {"pay.py", *texts} - {"tables/server.log"}


@pytest.mark.parametrize("name", ["mine.py", "pay.py"])
@pytest.mark.parametrize("source", ["exp.json", "run"])
def test_a_run_does_not_go_on_with_an_edited_file(name, source):
    stopped(CONFIG)
    edit(name)
    with pytest.raises(ConfigError, match=f"{name} has changed"):
        run(source, out="run")


def test_a_run_goes_on_after_its_whole_project_was_moved(monkeypatch):
    stopped(CONFIG)
    Path("moved").mkdir()
    for name in ("pay.py", "mine.py", "exp.json", "run"):
        shutil.move(name, "moved")
    monkeypatch.chdir("moved")
    assert run("exp.json", out="run").summary["returns"] == [1, 1, 1]


def test_a_run_folder_repeats_its_run_with_its_own_copies():
    run(CONFIG, out="first")
    Path("pay.py").unlink()
    Path("mine.py").write_text("raise SystemExit")
    shutil.move("first", "moved")
    assert run("moved", out="second").summary["returns"] == [1, 1, 1]
    shutil.rmtree("moved")
    assert run("second").summary["returns"] == [1, 1, 1]


def test_a_file_that_was_edited_after_this_python_imported_it_gives_no_result():
    run(CONFIG)
    write_policy(20)
    with pytest.raises(ConfigError, match=r"mine\.py has changed since this Python imported it"):
        run(CONFIG, out="second")
    assert not Path("second").exists()


def training():
    return searching(CONFIG | {"run": {}}, steps=64, episodes=1)


@pytest.mark.parametrize("source", [training(), "run"])
def test_a_training_does_not_resume_with_an_edited_file(source):
    train(training(), out="run")
    edit("pay.py")
    with pytest.raises(ConfigError, match=r"pay\.py has changed"):
        train(source, out="run", resume=True)


def test_a_training_does_not_resume_with_other_envs_or_into_another_folder():
    train(training(), out="run")
    with pytest.raises(ConfigError, match=r"vector\.overrides was"):
        train("run", {"vector.overrides": [["env.bonus=1"]] * 8}, resume=True)
    with pytest.raises(ConfigError, match="longer holds no training, and run does"):
        train("run", ["train.steps=128"], out="longer", resume=True)


def test_a_moved_training_resumes_without_the_original_files():
    steps = train(training(), out="run").summary["steps"]
    Path("pay.py").unlink()
    for before, after in (("run", "moved"), ("moved", "again")):
        shutil.move(before, after)
        wanted, steps = steps + 1, train(after, [f"train.steps={steps + 1}"], resume=True).summary["steps"]
        assert steps >= wanted


@pytest.mark.parametrize("resume", [False, True])
def test_a_training_that_was_killed_at_once_starts_again(resume):
    Path("run").mkdir()
    Path("run/progress.jsonl").touch()
    assert train(training(), out="run", resume=resume).summary["steps"] >= 64


def test_a_run_names_its_checkpoint_and_does_not_go_on_with_a_later_one():
    steps = train(training(), out="agent").summary["steps"]
    stopped(training(), ["run.policy=agent"])
    assert f"run.policy/checkpoints/{steps:010}/checkpoint.json" in Path("run/summary.json").read_text()
    train("agent", [f"train.steps={steps + 1}"], resume=True)
    with pytest.raises(ConfigError, match=r"agent/progress\.jsonl has changed"):
        run(training(), ["run.policy=agent"], out="run")
    (*_, checkpoint) = sorted(Path("agent/checkpoints").iterdir())
    assert run(training(), [f"run.policy={checkpoint}"]).summary["complete"]


def test_a_suite_keeps_no_cell_whose_file_was_edited_and_compares_only_like_tasks():
    old = run_suite(load_suite("exp.json"), "report")[1]
    write_policy(20)
    with pytest.raises(ConfigError, match=r"mine\.py has changed"):
        run_suite(load_suite("exp.json"), "report")
    require_same_tasks(old, load_suite("exp.json", ["vector.num_envs=2"]))
    changes = compare(old, run_suite(load_suite("exp.json", ["env.bonus=1"]), "again")[1])
    assert changes[-1].figure == "the config's env or wrappers"
    assert [each.figure for each in changes][:2] == ["the file of run.policy", "mean return"]
    edit("pay.py")
    with pytest.raises(ConfigError, match=r"pay\.py has changed"):
        require_same_tasks(old, load_suite("exp.json"))


def test_configs_of_equal_text_with_other_files_are_trained_apart():
    for folder in ("dense", "sparse"):
        Path(folder).mkdir()
        Path(folder, "pay.py").write_text(f"{ENV}# {folder}")
        shutil.copy("exp.json", folder)
    sweep = {"train": True, "configs": {"基线": "dense/exp.json", "改进": "sparse/exp.json"}}
    Path("sweep.json").write_text(json.dumps(sweep))
    assert count_jobs(load_suite("sweep.json")) == 2 + 2


STARTS = {
    "run": lambda: run(CONFIG, out="paper"),
    "train": lambda: train(training(), out="paper", resume=False),
    "bench": lambda: run_suite(load_suite("exp.json"), "paper"),
}


@pytest.mark.parametrize(
    ("command", "own"),
    [
        *(
            ("bench", {name: "mine"})
            for name in ("results.csv", "curves.csv", "report.html", "report.json", "tables", "cells.jsonl")
        ),
        ("bench", {"results.json": "", "results.csv": "mine"}),
        ("train", {"curve.png": "mine"}),
        ("train", {"progress.jsonl": "", "config.yaml": "mine"}),
        ("run", {"episodes.jsonl": "one line, with no end", "config.yaml": "mine"}),
        ("run", {"episodes.jsonl": "one line, with no end"}),
        ("run", {"episodes.jsonl": "", "config.yaml": "mine"}),
        ("run", {"sources.json": "mine"}),
        ("run", {".lock": "mine"}),
    ],
)
def test_out_replaces_no_file_of_the_users(command, own):
    Path("paper").mkdir()
    for name, text in own.items():
        Path("paper", name).write_text(text)
    with pytest.raises(ConfigError, match="never overwritten"):
        STARTS[command]()
    assert {file.name: file.read_text() for file in Path("paper").iterdir()} == own


@pytest.fixture
def with_variables(monkeypatch):
    for name, value in {"TOKEN": SECRET, "BONUS": "424200", "POLICY": "mine", "DIGITS": "007"}.items():
        monkeypatch.setenv(name, value)
    Path("exp.yaml").write_text(
        "env:\n  type: pay.py:Pay\n  token: ${TOKEN}\n  bonus: ${BONUS}\n  table: '${DIGITS}'\n"
        "run:\n  episodes: ${EPISODES:-3}\n  policy: ${POLICY}.py:act\n"
    )
    return "exp.yaml"


def test_a_run_folder_holds_references_in_place_of_values_and_loads_as_the_same_config(with_variables):
    config = load_config(load_config(with_variables), ["seed=0", "wrappers=[clip_reward]"])
    run(config, out="first")
    assert holds("first", SECRET) == holds("first", "424200") == holds("first", "mine.py") == []
    assert load_config("first", ["run.policy=mine.py:act"]).to_dict() == config.to_dict()
    assert run("first").summary["returns"] == [1 + 424200 + len(SECRET)] * 3


def test_a_run_goes_on_only_with_the_same_variables(with_variables, monkeypatch):
    stopped(with_variables)
    monkeypatch.setenv("BONUS", "1")
    with pytest.raises(ConfigError, match=r"variable in env\.bonus has changed"):
        run(with_variables, out="run")
    monkeypatch.setenv("BONUS", "424200")
    assert run(with_variables, out="run").summary["complete"]


def test_a_training_holds_no_variables_value(with_variables):
    config = training() | {"extends": with_variables}
    train(config, out="agent")
    train("agent", ["train.steps=1000"], resume=True)
    assert holds("agent", SECRET) == []


@pytest.mark.train
def test_a_dataset_holds_no_variables_value_and_its_env_is_recovered(with_variables):
    import minari

    folder = run(with_variables, ["run.dataset=true", "run.reset_options.key=${TOKEN}"]).folder
    assert holds(folder, SECRET) == holds(folder, "424200") == holds(folder, "mine.py") == []
    env = minari.MinariDataset(folder / "datasets/agent-v0/data").recover_environment()
    env.reset()
    assert env.step(0)[1] == 424200 + len(SECRET)
