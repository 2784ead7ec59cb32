"""Writes one small file of each stored format into the current folder.

Run it with a release on the path, in an empty folder, and keep the result as `release_X_Y`.
"""

import json
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import gymnasium

import simdeck
from simdeck.envs.sc2 import SC2Env, make_action, write_dataset
from simdeck.experiments.run import run
from simdeck.wrappers import NormalizeObservation

CART_POLE = "env: {type: gymnasium, id: CartPole-v1}\n"
UNREAD = (".lock", "curve.png", "report.html", "frames", "tensorboard")
FILES = {
    "config.yaml": "format: 1\nextends: nes_demo\nenv: {max_steps: 400}\nrun: "
    "{episodes: 2, policy: scripted}\n",
    "suite.yaml": "format: 1\nconfigs:\n  pole:\n    "
    + CART_POLE
    + "policies: [random]\nseeds: [0]\nepisodes: 3\n",
    "train.yaml": CART_POLE
    + """wrappers: [normalize_observation]
train:
  steps: 64
  threads: 1
  checkpoint_every: 64
  eval: {episodes: 2, every: 64}
  hyperparameters: {n_steps: 32, batch_size: 32, policy_kwargs: {net_arch: [4]}}
""",
    "sweep.yaml": "train: true\nconfigs: {pole: train.yaml}\npolicies: [random]\nepisodes: 2\n",
    "recorded.yaml": CART_POLE
    + "run: {episodes: 1, dataset: true, reset_options: {low: -0.01, high: 0.01}}\n",
}


def command(*arguments):
    subprocess.run([sys.executable, "-m", "simdeck", *arguments], check=True, timeout=600)


def write_statistics():
    env = NormalizeObservation(gymnasium.make("CartPole-v1"))
    env.reset(seed=0)
    env.step(0)
    env.save("statistics.json")


def write_snapshot(engine):
    with simdeck.make("nes", [f"env.engine={engine}"]) as env:
        env.reset(seed=0)
        for _ in range(100):
            env.step(1)
        env.unwrapped.snapshot().save(f"{engine}.snapshot")
        for _ in range(50):
            env.step(2)
        Path(f"{engine}_ram_50_frames_later.json").write_text(json.dumps(env.unwrapped.ram.tobytes().hex()))


def write_stopped_run():
    def stop(result):
        raise KeyboardInterrupt

    with suppress(KeyboardInterrupt):
        run("recorded.yaml", ["run.episodes=3"], out="stopped", on_episode=stop)


def write_sc2_dataset():
    with SC2Env(engine="standin") as env:
        info = env.reset(seed=0)[1]
        for _ in range(2):
            action = make_action(
                "Attack_pt", selected_units=info["army"], target_location=info["enemy_location"], delay=8
            )
            info = env.step(action)[4]
        replay = env.save_replay("sc2_replays")
    write_dataset(replay, "sc2_dataset", engine="standin")


if __name__ == "__main__":
    for name, text in FILES.items():
        Path(name).write_text(text)
    command("run", "config.yaml", "--out", "run")
    command("bench", "suite.yaml", "--out", "results")
    command("train", "train.yaml", "--out", "training")
    command(
        "run",
        "carla_demo",
        "run.episodes=1",
        "env.max_steps=2",
        "env.log_measurements=true",
        "--out",
        "carla_run",
    )
    write_statistics()
    write_snapshot("libretro")
    write_snapshot("native")
    write_sc2_dataset()
    command("bench", "sweep.yaml", "--out", "sweep")
    command("run", "recorded.yaml", "--out", "recorded")
    write_stopped_run()
    for pattern in UNREAD:
        for path in list(Path().rglob(pattern)):
            shutil.rmtree(path) if path.is_dir() else path.unlink()
