"""Kills, interrupts, and the checkpoints that outlast them."""

import errno
import io
import json
import signal

import psutil
import pytest

from simdeck import BadResultError, ConfigError
from simdeck.experiments.run import run
from simdeck.experiments.trained.checkpoints import list_checkpoints, write_checkpoint
from simdeck.experiments.trained.history import History
from simdeck.experiments.training import train
from tests.experiments.training.envs import config_of
from tests.experiments.training.support import (
    command,
    experiment,
    opened_learner,
    points,
    saved,
    state_in,
    weights,
)

each_library = pytest.mark.parametrize(
    "library", [pytest.param("sb3", marks=pytest.mark.train), pytest.param("ding", marks=pytest.mark.ding)]
)
pytestmark = pytest.mark.usefixtures("no_pictures")


@pytest.fixture
def fuse(tmp_path):
    (tmp_path / "fuse").touch()
    return tmp_path / "fuse"


def interrupt_at(limit):
    def on_progress(steps, remark):
        if steps >= limit:
            raise KeyboardInterrupt

    return on_progress


def steps_of(folder):
    return [checkpoint.steps for checkpoint in list_checkpoints(folder)]


@each_library
def test_a_killed_run_resumes_from_its_last_checkpoint(tmp_path, fuse, library):
    config = experiment(config_of(fuse=str(fuse), kill_at=300), "ppo", library, steps=640)
    folder, file = tmp_path / "run", saved(config, tmp_path / "exp.yaml")
    assert command("train", file, "train.checkpoint_every=256", "--out", folder).returncode == -signal.SIGKILL
    assert steps_of(folder)[-1] == 512
    assert points(folder, "train")[-1]["steps"] == 576
    with (folder / "progress.jsonl").open("a") as lines:
        lines.write('{"format":1,"ki')

    done = command("train", folder, "--resume", "--json")
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["steps"] == 640
    curve = points(folder, "train")
    assert [point["steps"] for point in curve] == list(range(64, 641, 64))
    assert curve[-2]["mean_return"] > 6.5  # It had learnt, where a new policy would get 4 of 8.
    assert steps_of(folder) == [640]


@each_library
@pytest.mark.parametrize("name", ["Cue", "cue_team"])
def test_training_goes_on_when_a_worker_is_killed(tmp_path, library, name):
    others, killed = set(psutil.Process().children()), []

    def kill_a_worker(steps, remark):
        if steps >= 256 and not killed:  # A checkpoint is due next, which asks the envs for statistics.
            killed.extend(set(psutil.Process().children()) - others)
            for worker in killed:
                worker.kill()

    config = experiment(config_of(name, ["normalize_reward"]), "ppo", library, 1024, episodes=0)
    folder = tmp_path / "run"
    summary = train(
        config, ["vector.executor=process", "vector.workers=1"], out=folder, on_progress=kill_a_worker
    ).summary
    assert killed
    assert summary["steps"] >= 1024
    played = run(config, {"run.policy": str(folder)}, out=tmp_path / "played")
    assert played.summary["mean_return"] == (8 if name == "Cue" else 5)


@each_library
@pytest.mark.parametrize("algorithm", ["ppo", "dqn"])
def test_a_finished_run_can_go_further(tmp_path, library, algorithm):
    config = experiment(config_of(wrappers=["normalize_observation"]), algorithm, library, 256)
    train(config, out=tmp_path)
    before = weights(tmp_path)
    seen = []

    def watch(steps, remark):
        seen.append(steps)

    summary = train(tmp_path, ["train.steps=512"], resume=True, on_progress=watch).summary
    assert (min(seen), summary["steps"]) == (258, 512)
    assert not weights(tmp_path).equal(before)
    assert summary["eval"]["mean_return"] == 8
    stored = json.loads((list_checkpoints(tmp_path)[-1].folder / "normalize_observation-0.json").read_text())
    assert next(iter(stored["agents"].values()))["count"] > 256  # Each env's steps, of both halves.


@each_library
@pytest.mark.parametrize("algorithm", ["ppo", "dqn"])
def test_a_resumed_learner_has_the_weights_and_optimiser_that_were_saved(tmp_path, library, algorithm):
    import torch

    config = experiment(config_of(), algorithm, library, 128, episodes=0)
    (saved_one,) = list_checkpoints(train(config, out=tmp_path / "run").folder)
    with opened_learner(config, tmp_path) as learner:
        learner.load(saved_one.folder, saved_one.steps)
        learner.save(tmp_path)
    before, after = state_in(saved_one.folder), state_in(tmp_path)
    assert any("optimizer" in key for key in before)
    torch.testing.assert_close(after, before, rtol=0, atol=0)


@pytest.mark.train
def test_resuming_a_finished_run_changes_nothing(tmp_path):
    first = train(experiment(config_of(), steps=128), out=tmp_path).summary
    curve = (tmp_path / "progress.jsonl").read_text()
    assert train(tmp_path, resume=True).summary | {"seconds": 0} == first | {"seconds": 0}
    assert (tmp_path / "progress.jsonl").read_text() == curve


@pytest.mark.train
def test_an_interrupt_says_how_to_go_on_and_an_early_one_leaves_nothing(tmp_path):
    config, folder = experiment(config_of()), tmp_path / "run"
    with pytest.raises(KeyboardInterrupt):
        train(config, out=folder, on_progress=interrupt_at(10))
    assert not folder.exists()
    with pytest.raises(KeyboardInterrupt, match="--resume` goes on from step 128"):
        train(config, out=folder, on_progress=interrupt_at(130))


@pytest.mark.train
def test_a_folder_is_never_overwritten_nor_resumed_as_another_experiment(tmp_path):
    config = experiment(config_of(), steps=64)
    train(config, out=tmp_path)
    files = {file: file.read_bytes() for file in tmp_path.rglob("*") if file.is_file()}
    with pytest.raises(ConfigError, match="add --resume"):
        train(config, out=tmp_path)
    with pytest.raises(ConfigError, match=r"env\.prize was None, and is 2"):
        train(config, ["env.prize=2"], out=tmp_path, resume=True)
    with pytest.raises(ConfigError, match="not a training run's folder"):
        train(config, out=tmp_path / "checkpoints", resume=True)
    assert files == {file: file.read_bytes() for file in tmp_path.rglob("*") if file.is_file()}


@pytest.mark.train
def test_a_folder_in_use_cannot_be_resumed(tmp_path):
    refusals = []

    def intrude(steps, remark):
        if steps == 2:
            with pytest.raises(ConfigError, match="another process is training") as refusal:
                train(tmp_path, resume=True)
            refusals.append(refusal)

    assert train(experiment(config_of(), steps=64), out=tmp_path, on_progress=intrude).summary["steps"] == 64
    assert refusals


@each_library
def test_a_damaged_checkpoint_is_named_and_the_folder_is_left_as_it_was(tmp_path, library):
    config, folder = experiment(config_of(), "ppo", library, 64), tmp_path / "run"
    train(config, out=folder)
    (model,) = list_checkpoints(folder)[-1].folder.glob("model.*")
    model.write_bytes(model.read_bytes()[:200])
    with pytest.raises(ConfigError, match="0000000064 cannot be loaded"):
        train(folder, resume=True)
    assert (folder / "summary.json").exists()
    with pytest.raises(ConfigError, match="0000000064 cannot be loaded"):
        run(config, {"run.policy": str(folder)}, out=tmp_path / "played")


@pytest.mark.train
def test_the_best_checkpoint_is_kept_beside_the_last(tmp_path):
    # Evaluation punishes what training rewards, so the untrained policy is the best.
    config, folder = experiment(config_of(), episodes=5), tmp_path / "run"
    summary = train(config, ["train.eval.overrides=[env.prize=-1]"], out=folder).summary
    assert steps_of(folder) == [0, 512]
    chosen = {"run.policy": str(folder), "run.policy_options.checkpoint": "best", "run.episodes": 5}
    played = run(config, chosen | {"seed": summary["best_eval"]["seed"]}, out=tmp_path / "played")
    assert played.summary["mean_return"] == -summary["best_eval"]["mean_return"] < 8
    (choosing,) = {point["seed"] for point in points(folder, "eval")}
    assert len({0, choosing, summary["best_eval"]["seed"]}) == 3


@pytest.mark.train
@pytest.mark.parametrize("stop", [KeyboardInterrupt(), OSError(errno.ENOSPC, "No space left on device")])
def test_an_interrupt_or_a_full_disk_inside_torch_save_is_reported_as_itself(tmp_path, stop):
    import torch

    class Stopping(io.BytesIO):
        def write(self, data):
            if self.tell() > 1000 and not vars(self).setdefault("stopped", False):
                self.stopped = True
                raise stop
            return super().write(data)

    def save(folder):
        (folder / "model").write_text("half")
        torch.save([torch.zeros(1000) for _ in range(3)], Stopping())

    with pytest.raises(type(stop)):
        write_checkpoint(tmp_path, 9, None, save)
    assert list((tmp_path / "checkpoints").iterdir()) == []


@each_library
@pytest.mark.parametrize("algorithm", ["ppo", "dqn"])
def test_a_learner_that_diverges_stops_and_leaves_its_last_good_checkpoint(tmp_path, library, algorithm):
    # Finite as the env gives it, but not in the learner's float32.
    config = experiment(config_of(), algorithm, library, episodes=0)
    with pytest.raises(BadResultError, match=r"(?s)the learner's .*not finite.*goes on from step"):
        train(config, {"train.curriculum": {128: ["env.prize=1e39"]}}, out=tmp_path)
    assert 128 <= steps_of(tmp_path)[-1] < 256
    assert weights(tmp_path).isfinite().all()


@each_library
def test_start_from_takes_the_weights_and_not_the_learning_rate(tmp_path, library):
    config = experiment(config_of(), "ppo", library, 64, episodes=0)
    first = train(config, out=tmp_path / "first").folder
    rate = f"train.hyperparameters.{'learn.' * (library == 'ding')}learning_rate"
    train(config, {"train.start_from": str(first), rate: 1e-7, "seed": 1}, out=tmp_path / "second")
    assert 0 < (weights(tmp_path / "second") - weights(first)).abs().max() < 1e-4


@pytest.mark.parametrize(
    ("line", "message"), [('{"format": 2}', "has format 2"), ('{"format": 1, "kind": "eval"}', "lacks")]
)
def test_a_curve_of_a_later_format_or_without_its_keys_is_refused(tmp_path, line, message):
    (tmp_path / "progress.jsonl").write_text(f"{line}\n")
    with pytest.raises(ConfigError, match=message):
        History(tmp_path)
