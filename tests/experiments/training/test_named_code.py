"""Playing a checkpoint runs no code that the user's own config does not name."""

import json
import pickle
import shutil
from pathlib import Path
from zipfile import ZipFile

import pytest

from simdeck import ConfigError
from simdeck.experiments.run import run
from simdeck.experiments.trained.checkpoints import list_checkpoints
from simdeck.experiments.training import train
from tests.experiments.training.envs import config_of
from tests.experiments.training.support import experiment, searching

pytestmark = pytest.mark.usefixtures("no_pictures")

MARK = "from pathlib import Path\nPath('ran').touch()\n"
FEATURES = """
from pathlib import Path
from stable_baselines3.common.torch_layers import FlattenExtractor

class Mine(FlattenExtractor):
    pass
"""


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    Path("theirs.py").write_text(MARK)


def rewrite(change):
    path = list_checkpoints(Path("agent"))[-1].folder / "checkpoint.json"
    description = json.loads(path.read_text())
    change(description)
    path.write_text(json.dumps(description))


def play(folder="agent", **sections):
    return run(config_of() | sections, [f"run.policy={folder}", "run.episodes=2"]).summary["returns"]


def trained(library="sb3", **network):
    config = experiment(config_of(), library=library, steps=64, episodes=0)
    if network:
        config["train"]["hyperparameters"] = config["train"]["hyperparameters"] | {"policy_kwargs": network}
    train(config, out="agent")
    return config


def test_a_checkpoint_does_not_import_its_learner():
    train(searching(config_of(), episodes=0), out="agent")
    rewrite(lambda each: each.update(imports=[str(Path("theirs.py").resolve())], train={"library": "theirs"}))
    with pytest.raises(ConfigError, match="needs the learner theirs, which your config does not name"):
        play()
    assert not Path("ran").exists()


@pytest.mark.train
@pytest.mark.parametrize(
    "path", ["theirs.py:Net", "theirs:Net", "mine.py:Path", "stable_baselines3.common.logger:CSVOutputFormat"]
)
def test_a_checkpoint_names_no_class_of_its_own_choosing(path):
    trained()
    Path("mine.py").write_text(FEATURES)
    rewrite(lambda each: each["train"]["hyperparameters"].update(policy_kwargs={"activation_fn": path}))
    with pytest.raises(ConfigError, match="which your config does not name"):
        play(imports=["mine.py"])
    assert not Path("ran").exists()


@pytest.mark.train
def test_a_network_plays_where_the_config_names_its_file_or_the_folders_copy():
    Path("mine.py").write_text(FEATURES)
    config = trained(features_extractor_class="mine.py:Mine", activation_fn="torch.nn.ReLU")
    returns = play(train=config["train"])
    Path("mine.py").unlink()
    shutil.move("agent", "moved")
    (copy,) = Path("moved/code").resolve().glob("*/mine.py")
    with pytest.raises(ConfigError, match=f"add {copy} to `imports`"):
        play("moved")
    assert play("moved", imports=[str(copy)]) == returns
    assert run("moved", ["run.policy=moved", "run.episodes=2"]).summary["returns"] == returns


@pytest.mark.ding
def test_di_engine_imports_nothing_for_a_checkpoint():
    trained("ding")
    rewrite(lambda each: each["train"]["hyperparameters"].update(model={"import_names": ["theirs"]}))
    with pytest.raises(ConfigError, match="import_names: not a setting"):
        play()


class Marking:
    def __reduce__(self):
        return Path("ran").touch, ()


@pytest.mark.parametrize(
    "library", [pytest.param("sb3", marks=pytest.mark.train), pytest.param("ding", marks=pytest.mark.ding)]
)
def test_weights_are_loaded_as_weights_only(library):
    trained(library)
    (model,) = list_checkpoints(Path("agent"))[-1].folder.glob("model.*")
    if library == "sb3":
        with ZipFile(model, "w") as archive:
            archive.writestr("policy.pth", pickle.dumps(Marking(), protocol=2))
    else:
        model.write_bytes(pickle.dumps(Marking(), protocol=2))
    with pytest.raises(ConfigError, match="cannot be loaded"):
        play()
    assert not Path("ran").exists()
