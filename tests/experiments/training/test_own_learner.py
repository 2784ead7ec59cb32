"""The learner in examples/, and through it the trainer's hooks and guards. None of this needs torch."""

import errno
import json
import os
import runpy
import signal
import subprocess
import sys
from zipfile import ZipFile

import numpy as np
import pytest

from simdeck import LEARNER_REGISTRY, BadResultError, ConfigError, load_config
from simdeck.experiments.run import run
from simdeck.experiments.trained import checkpoints
from simdeck.experiments.trained.checkpoints import list_checkpoints
from simdeck.experiments.training import train
from simdeck.experiments.training.checks import check_training
from tests.experiments.training.envs import config_of
from tests.experiments.training.support import EXAMPLE_LEARNER, ROOT, command, points, searching

pytestmark = pytest.mark.usefixtures("no_pictures")
SEEN = []


def note(point):
    SEEN.append(point)


def stored_mean(checkpoint):
    return np.load(checkpoint.folder / "policy.npz")["mean"]


def at_step(limit, act):
    def on_progress(steps, remark):
        if steps >= limit:
            act()

    return on_progress


@pytest.fixture
def learner():
    load_config(searching(config_of()))
    return LEARNER_REGISTRY.get("cross_entropy")


@pytest.mark.slow
def test_the_example_trains_resumes_is_evaluated_and_plays_without_torch(tmp_path):
    script = "import sys; sys.modules['torch'] = None; from simdeck.cli import main; main()"

    def simdeck(*arguments):
        line = [sys.executable, "-c", script, *map(str, arguments), "--json"]
        done = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True, timeout=400)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    first = simdeck("train", EXAMPLE_LEARNER.with_name("cartpole.yaml"), "train.steps=5000", "--out", "cem")
    resumed = simdeck("train", "cem", "train.steps=30000", "--resume")
    assert first["steps"] < 30000 <= resumed["steps"]
    assert resumed["eval"]["mean_return"] > 150  # Of 200. A random policy gets 22.
    assert (tmp_path / "cem" / "curve.png").exists()
    played = simdeck("run", "cem", f"seed={resumed['eval']['seed']}", "run.policy=cem", "run.episodes=5")
    assert played["returns"] == resumed["eval"]["returns"]


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("train.hyperparameters.nois=1", "train.hyperparameters.nois: unknown option; did you mean noise"),
        ("train.algorithm=lineal", "did you mean linear"),
        ("train.library=cross_entropi", "did you mean cross_entropy"),
        ("train.threads=2", "uses neither train.device nor train.threads"),
        ("train.callbacks=[math:pi]", "is not a function"),
        ("train.opponents.long=randon", "train.opponents.long: unknown policy"),
        ("train.start_from=.", "holds no checkpoint"),
        ("train.curriculum={5: ['wrappers=[flatten]']}", "not which wrappers there are"),
    ],
)
def test_check_raises_what_training_would(override, message):
    with pytest.raises(ConfigError, match=message):
        check_training(load_config(searching(config_of()), [override]))


def test_check_says_what_it_left_out():
    assert check_training(load_config(config_of())) == []
    (line,) = check_training(load_config(searching(config_of())))
    assert "spaces" in line


def test_a_callback_gets_each_point_of_the_curve(tmp_path):
    SEEN.clear()
    train(searching(config_of()), {"train.callbacks": [f"{__name__}:note"]}, out=tmp_path)
    stored = [json.loads(line) for line in (tmp_path / "progress.jsonl").read_text().splitlines()]
    assert {point["kind"] for point in SEEN} == {"train", "eval"}
    assert [point | {"format": 1} for point in SEEN] == [each | {"folder": str(tmp_path)} for each in stored]


def test_functions_are_callbacks_too_and_an_override_replaces_the_configs(tmp_path):
    written, given, config = [], [], searching(config_of())
    config["train"]["callbacks"] = [written.append, f"{__name__}:note"]
    SEEN.clear()
    folder = train(config, out=tmp_path / "written").folder
    assert (written, load_config(folder).train.callbacks) == (SEEN, (f"{__name__}:note",))
    train(config, {"train.callbacks": [lambda point: given.append(point)]}, out=tmp_path / "given")
    train(config, ["train.callbacks=[]"], out=tmp_path / "none")
    assert len(given) == len(written) == len(SEEN) > 0


@pytest.mark.train
def test_the_optuna_example_stops_a_trial_that_falls_behind(tmp_path):
    study = runpy.run_path(str(ROOT / "examples" / "optuna_search.py"))["search"](6, 2560, tmp_path)
    finished = {
        each.number for each in study.trials if (tmp_path / f"trial-{each.number}/summary.json").exists()
    }
    pruned = [each for each in study.trials if each.state.name == "PRUNED"]
    assert {each.number for each in pruned} == set(range(6)) - finished != set()
    for trial in pruned:
        assert points(tmp_path / f"trial-{trial.number}", "eval")[-1]["steps"] == trial.last_step


@pytest.mark.train
def test_the_mlflow_example_logs_one_run_across_a_resume(tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", (tmp_path / "store").as_uri())
    callback = f"train.callbacks=[{ROOT}/examples/mlflow_tracking.py:log]"
    folder = train(searching(config_of(), 256), [callback], out=tmp_path / "run").folder
    train(folder, ["train.steps=512"], resume=True)
    from mlflow import MlflowClient
    from mlflow.telemetry.utils import is_telemetry_disabled

    client = MlflowClient((tmp_path / "store").as_uri())
    (logged,) = client.search_runs([client.get_experiment_by_name("simdeck").experiment_id])
    history = client.get_metric_history(logged.info.run_id, "eval/mean_return")
    assert [(each.step, each.value) for each in history] == [
        (point["steps"], point["mean_return"]) for point in points(folder, "eval")
    ]
    assert (logged.info.status, logged.data.params["algorithm"]) == ("FINISHED", "linear")
    assert is_telemetry_disabled()


def test_start_from_brings_weights_and_statistics_and_counts_from_zero(tmp_path):
    config = searching(config_of(offset=500, wrappers=["normalize_observation"]), 512, episodes=10)
    first = train(config, out=tmp_path / "first")
    train(config, {"train.start_from": str(first.folder), "env.prize": 3}, out=tmp_path / "second")
    untrained, *_, trained = (
        [3 * each for each in point["returns"]] for point in points(first.folder, "eval")
    )
    start = points(tmp_path / "second", "eval")[0]
    assert start["steps"] == 0
    assert start["returns"] == trained != untrained
    with pytest.raises(ConfigError, match=r"train\.start_from: the policy is for observations"):
        train(config, {"train.start_from": str(first.folder), "env.sees": "number"}, out=tmp_path / "third")


def test_a_curriculum_takes_hold_at_its_steps_and_again_after_a_resume(tmp_path):
    stages = {128: ["env.length=4"], 192: ["env.prize=0"], 320: ["env.length=2"]}
    train(searching(config_of(), 256), {"train.curriculum": stages}, out=tmp_path)
    train(tmp_path, ["train.steps=352"], resume=True)
    curve = points(tmp_path, "train")
    assert [point["mean_length"] for point in curve] == [8] * 2 + [4] * 6 + [2] * 2
    assert [point["mean_return"] > 0 for point in curve] == [True] * 4 + [False] * 6
    assert points(tmp_path, "eval")[-1]["mean_return"] > 2  # Evaluation stays on the config's own env.


@pytest.mark.slow
def test_a_curriculum_holds_in_a_worker_that_is_replaced(tmp_path):
    import psutil

    others, killed = set(psutil.Process().children()), []

    def kill_workers():
        for worker in () if killed else set(psutil.Process().children()) - others:
            killed.append(worker)
            worker.kill()

    changes = {"train.curriculum": {64: ["env.length=4"]}, "vector.executor": "process", "vector.workers": 1}
    train(
        searching(config_of(), 320, episodes=0), changes, out=tmp_path, on_progress=at_step(136, kill_workers)
    )
    assert killed
    assert {point["mean_length"] for point in points(tmp_path, "train")[1:]} == {4}


def test_a_curriculum_that_would_alter_the_spaces_is_refused_at_the_start(tmp_path):
    with pytest.raises(ConfigError, match=r"train\.curriculum\.200: the policy is for observations"):
        train(searching(config_of()), {"train.curriculum": {200: ["env.sees=number"]}}, out=tmp_path / "run")
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("spoils", ["reward", "observation"])
def test_a_nan_from_the_env_stops_training_and_the_statistics_stay_finite(tmp_path, spoils):
    env = config_of(spoils=spoils, spoil_at=20, wrappers=["normalize_observation", "normalize_reward"])
    with pytest.raises(BadResultError, match=rf"(?s)step 4 .*{spoils}.*nan.*goes on from step 128"):
        train(searching(env, episodes=0), out=tmp_path)
    for file in list_checkpoints(tmp_path)[-1].folder.glob("normalize*"):
        (moments,) = json.loads(file.read_text())["agents"].values()
        assert np.isfinite(moments["mean"]).all()


def test_weights_that_are_not_finite_never_replace_a_checkpoint(tmp_path, learner, monkeypatch):
    play = learner.play

    def diverge(self, candidates):
        returns = play(self, candidates)
        candidates *= np.nan if self.experience.steps > 128 else 1
        return returns

    monkeypatch.setattr(learner, "play", diverge)
    with pytest.raises(BadResultError, match="at step 192, the learner's weight mean has nan"):
        train(searching(config_of(), episodes=0), out=tmp_path)
    (kept,) = list_checkpoints(tmp_path)
    assert kept.steps == 128
    assert np.isfinite(stored_mean(kept)).all()


@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
def test_a_job_that_is_stopped_and_requeued_goes_on_with_the_same_call(tmp_path, name):
    config, folder = searching(config_of()), tmp_path / "run"
    stop = at_step(136, lambda: os.kill(os.getpid(), getattr(signal, name)))
    with pytest.raises(KeyboardInterrupt, match=rf"(?s){name}.*goes on from step 128"):
        train(config, out=folder, resume=True, on_progress=stop)
    seen = []
    train(config, out=folder, resume=True, on_progress=lambda steps, remark: seen.append(steps))
    assert (seen[0], seen[-1]) == (136, 256)


def test_a_full_disk_names_the_path_and_keeps_the_last_checkpoint(tmp_path, learner, monkeypatch):
    def fill_the_disk():
        monkeypatch.setattr(
            learner, "save", lambda self, folder: os.write(os.open("/dev/full", os.O_WRONLY), b"x")
        )

    with pytest.raises(OSError, match=r"(?s)0000000192.*goes on from step 128") as raised:
        train(searching(config_of(), episodes=0), out=tmp_path, on_progress=at_step(136, fill_the_disk))
    assert raised.value.errno == errno.ENOSPC
    assert [each.name for each in (tmp_path / "checkpoints").iterdir()] == ["0000000128"]
    monkeypatch.undo()
    assert train(tmp_path, resume=True).summary["steps"] == 256


def lose(name):
    return lambda folder: (folder / name).unlink()


def rewrite(change):
    def damage(folder):
        path = folder / "checkpoint.json"
        path.write_text(json.dumps(change(json.loads(path.read_text()))))

    return damage


def make_sparse(name, size):
    return lambda folder: os.truncate(folder / name, size)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lose("normalize_observation-0.json"), "has lost normalize_observation-0.json"),
        (lose("normalize_reward-0.json"), "has lost normalize_reward-0.json"),
        (lose("policy.npz"), "cannot be loaded"),
        (rewrite(lambda facts: {key: facts[key] for key in facts if key != "spaces"}), "it lacks 'spaces'"),
        (rewrite(lambda facts: facts | {"train": 3}), "it has a wrong 'train'"),
        (rewrite(lambda facts: {"format": 1}), "it lacks"),
        (rewrite(lambda facts: facts | {"format": 99}), "has format 99"),
        (make_sparse("checkpoint.json", 6 << 30), "larger than the limit of 1 MiB"),
        (make_sparse("policy.npz", 6 << 30), "larger than the limit of 4,096 MiB"),
    ],
)
def test_a_damaged_checkpoint_neither_plays_nor_resumes(tmp_path, damage, message):
    config = searching(config_of(wrappers=["normalize_observation", "normalize_reward"]), 64, episodes=0)
    folder = train(config, out=tmp_path / "run").folder
    damage(list_checkpoints(folder)[-1].folder)
    with pytest.raises(ConfigError, match=message):
        run(config, {"run.policy": str(folder)}, out=tmp_path / "played")
    with pytest.raises(ConfigError, match=message):
        train(folder, ["train.steps=128"], resume=True)


def test_an_archive_is_measured_unpacked(tmp_path, monkeypatch):
    monkeypatch.setattr(checkpoints, "MAX_FILE_BYTES", 1 << 20)
    with ZipFile(tmp_path / "model.zip", "w", compression=8) as archive:
        archive.writestr("policy.pth", bytes(2 << 20))
    with (
        pytest.raises(ConfigError, match="larger than the limit"),
        checkpoints.Checkpoint(tmp_path).reading(),
    ):
        pass


@pytest.mark.slow
def test_the_command_does_not_start_a_run_where_config_names_no_folder(tmp_path):
    done = command("train", "nes_demo", "--resume")
    assert (done.returncode, "not a training run's folder" in done.stderr) == (2, True)
