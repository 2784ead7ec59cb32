"""`metadrive_scenario`'s native engine against `ScenarioEnv`, on the scenes in SIMDECK_SCENES.

Both drive the scenes whose ego moves, by the actions of `replay`, with their maps stored. Times are CPU
seconds in `reset` and `step`, and the contenders take turns after each of ScenarioEnv's episodes.
"""

import os
from collections.abc import Iterator
from contextlib import closing

import numpy as np

import simdeck
from benchmarks.speed.metadrive_native import Clock
from benchmarks.timing import Figure
from simdeck.envs.metadrive import MetaDriveScenarioEnv
from simdeck.envs.metadrive.engines.guard import import_metadrive, release_engine

ENVS, BATCH_STEPS = 64, 100


def replay_actions(info: dict) -> np.ndarray:
    return np.stack([info["autopilot_steering"], info["replay_throttle"]], axis=-1).astype(np.float32)


def one_episode(clock: Clock, env, scene: int) -> list[np.ndarray]:
    info, actions, ends = clock.time("one", 0, env.reset, options={"scenario": scene})[1], [], ()
    while not any(ends):
        actions.append(replay_actions(info))
        *_, terminated, truncated, info = clock.time("one", 1, env.step, actions[-1])
        ends = terminated, truncated
    return actions


def stock_episode(clock: Clock, stock, scene: int, actions: list[np.ndarray]) -> None:
    clock.time("stock", 0, stock.reset, seed=scene)
    for action in actions:
        if clock.time("stock", 1, stock.step, action)[2]:
            break


def compared(folder: str, reactive: bool) -> Iterator[Figure]:
    import_metadrive()
    from metadrive.envs import ScenarioEnv

    options = {"data_directory": folder, "reactive_traffic": reactive}
    env, clock = MetaDriveScenarioEnv(options, engine="native"), Clock()
    names = [env.dataset.path(scene).name for scene in range(len(env.dataset))]
    scenes = [scene for scene in range(len(names)) if not env.dataset.recording(scene).is_parked]
    stock = ScenarioEnv(options | {"num_scenarios": len(names), "log_level": 50})
    config = {"env": {"type": "metadrive_scenario", "engine": "native", **options}}
    with closing(simdeck.make_vec(config | {"vector": {"num_envs": ENVS, "executor": "serial"}})) as envs:
        stock.lazy_init()
        stock.engine.data_manager.summary_lookup[:] = names
        info = envs.step(replay_actions(envs.reset(seed=0)[1]))[4]
        for scene in scenes:
            stock.reset(seed=scene)
            one_episode(Clock(), env, scene)
            stock_episode(clock, stock, scene, one_episode(clock, env, scene))
            for _ in range(BATCH_STEPS):
                info = clock.time("batch", ENVS, envs.step, replay_actions(info))[4]
    release_engine()
    traffic = "reactive" if reactive else "replayed"
    yield Figure(f"{traffic}: ScenarioEnv's step", clock.step_us("stock"), "us")
    yield Figure(f"{traffic}: over one native env's", clock.step_us("stock") / clock.step_us("one"))
    yield Figure(
        f"{traffic}: over that of {ENVS}", clock.step_us("stock") / clock.step_us("batch"), at_least=200
    )


def measure() -> Iterator[Figure]:
    if folder := os.environ.get("SIMDECK_SCENES"):
        yield from compared(folder, reactive=False)
        yield from compared(folder, reactive=True)
    else:
        print("  skipped: set SIMDECK_SCENES to a folder that holds the files of some scenes")
