"""A run that is stopped, runs out of disk, or is given what is no number."""

import errno
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from simdeck import ConfigError
from simdeck.errors import BadResultError
from simdeck.experiments.run import run
from tests.toys import toy

pytestmark = pytest.mark.usefixtures("toy_envs")
ROOT = Path(__file__).parents[2]


def cart_pole(number, at):
    policy = {
        "policy": "tests.experiments.envs:Signalling",
        "policy_options": {"number": int(number), "at": at},
    }
    return {"env": {"type": "gymnasium", "id": "CartPole-v1"}, "run": {"episodes": 5, **policy}}


def command(config, *arguments):
    Path("config.json").write_text(json.dumps(config))
    return subprocess.run(
        [sys.executable, "-m", "simdeck", "run", "config.json", *arguments],
        env={**os.environ, "PYTHONPATH": str(ROOT), "PYTHONIOENCODING": "utf-8:strict"},
        capture_output=True,
        text=True,
        timeout=200,
    )


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_stopped_run_keeps_its_episodes_and_the_same_call_plays_only_the_rest(number):
    config = cart_pole(number, at=2)
    whole = run(config)
    Path("fuse").touch()
    with pytest.raises(KeyboardInterrupt) as stopped:
        run(config, out="out")
    assert "2 finished episodes are in out" in stopped.value.__notes__[0]
    assert json.loads(Path("out/summary.json").read_text())["returns"] == whole.summary["returns"][:2]
    with pytest.raises(ConfigError, match="never overwritten"):
        run(config, ["seed=1"], out="out")

    played = []
    resumed = run(config, out="out", on_episode=lambda result: played.append(result.timing is not None))
    assert played == [False, False, True, True, True]
    assert (resumed.summary["digest"], resumed.summary["complete"]) == (whole.summary["digest"], True)
    assert Path("out/episodes.jsonl").read_text() == (whole.folder / "episodes.jsonl").read_text()
    with pytest.raises(ConfigError, match="never overwritten"):
        run(config, out="out")


@pytest.mark.slow
@pytest.mark.parametrize("at", [0, 2])
def test_a_killed_job_goes_on_when_it_is_requeued(at):
    config = cart_pole(signal.SIGKILL, at)
    Path("fuse").touch()
    assert command(config, "--out", "out").returncode == -signal.SIGKILL
    with Path("out/episodes.jsonl").open("a") as lines:
        lines.write('{"format": 1, "epis')
    again = command(config, "--out", "out", "--json")
    assert json.loads(again.stdout)["digest"] == run(config).summary["digest"]
    assert [line.split(" after")[0] for line in again.stderr.splitlines()][
        :: len(again.stderr.splitlines()) - 1
    ] == [
        "gymnasium: 0/5",
        "gymnasium: 5/5",
    ]


@pytest.mark.slow
def test_a_folder_whose_name_is_not_utf8_gets_its_videos():
    name = os.fsdecode(b"caf\xe9")
    assert command(toy(), "run.episodes=1", "run.videos=1", "--out", name).returncode == 0
    assert Path(name, "videos/episode-0000.mp4").stat().st_size


def test_a_full_disk_names_the_file_and_the_run_goes_on_once_there_is_room():
    resource = pytest.importorskip("resource")
    config = {"env": {"type": "faulty"}, "run": {"episodes": 40}}
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (4000, limits[1]))
    try:
        with pytest.raises(OSError, match=r"out/episodes\.jsonl") as raised:
            run(config, out="out")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    kept = [json.loads(line) for line in Path("out/episodes.jsonl").read_text().splitlines()]
    assert raised.value.errno == errno.EFBIG
    assert raised.value.__notes__[0].startswith(f"{len(kept)} finished episodes are in out; run the same")
    assert run(config, out="out").summary["returns"] == [2] * 40


def test_a_billion_episodes_start_at_once():
    def stop(result):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run("faulty", ["run.episodes=1000000000"], out="out", on_episode=stop)
    assert json.loads(Path("out/summary.json").read_text())["episodes"] == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"reward": float("nan")}, "faulty.* is nan, which is not finite"),
        ({"shape": None}, "the observation is None"),
        ({"shape": 3}, r"the observation is float32 \(3,\), but its space says float32 \(2,\)"),
        ({"reward": 1e308}, "faulty, in episode 0: the return is inf"),
        ({"score": float("inf")}, r"the measure score \(info\['score'\]\) is inf"),
        ({"score": "high"}, "the measure score .* is 'high', which is not one number"),
    ],
)
def test_a_result_that_is_not_finite_or_not_in_shape_ends_the_run(options, message):
    with pytest.raises(BadResultError, match=message):
        run({"env": {"type": "faulty", **options}})
