"""How far `metadrive_scenario`'s native engine is from the real one, on each moving scene of some folders.

`scripted` drives the real engine, and `native` repeats its actions: the numbers of their observations are
compared. Then the same driver drives `native` by itself, and the endings are compared. A rough driver
adds seeded noise to `scripted`'s steering and throttle, and so leaves the path and crashes.

    python -m benchmarks.agreement.scenarios FOLDER... [--rough]
"""

import sys
from pathlib import Path

import numpy as np

from simdeck.envs.metadrive import MetaDriveScenarioEnv

STEPS = 300


def drive(
    env, scene: int, roughness: float = 0.0, actions: list | None = None
) -> tuple[np.ndarray, list, tuple]:
    """The observations, the actions, and the ending: whether it arrived, left the road, and ever crashed."""
    observation, info = env.reset(options={"scenario": scene})
    observations, taken, crashed, ended = [observation], [], False, False
    noise = (
        np.random.default_rng(scene).normal(size=(STEPS // 10, 2)).repeat(10, axis=0) * [0.15, 1] * roughness
    )
    while not ended and len(taken) < (STEPS if actions is None else len(actions)):
        own = np.array([info["autopilot_steering"], info["autopilot_throttle"]]) + noise[len(taken)]
        taken.append(own.clip(-1, 1).astype(np.float32) if actions is None else actions[len(taken)])
        observation, _, *ends, info = env.step(taken[-1])
        observations.append(observation)
        crashed, ended = crashed or info["crash"], any(ends)
    return np.array(observations), taken, (info["arrive_dest"], info["out_of_road"], crashed)


def compare(folder: Path, roughness: float, **options) -> list[tuple[int, float, bool]]:
    """For each scene, its number, the share of numbers within 0.01, and whether the endings are the same."""
    native, rows = MetaDriveScenarioEnv(options, engine="native", data_directory=folder), []
    with MetaDriveScenarioEnv(options, data_directory=folder, max_stored_maps=1) as real:
        for scene in range(len(native.dataset)):
            if native.dataset.recording(scene).is_parked:
                continue
            theirs, actions, ending = drive(real, scene, roughness)
            ours = drive(native, scene, actions=actions)[0]
            close = np.abs(ours - theirs[: len(ours)]) <= 0.01
            rows.append((scene, close.mean(), drive(native, scene, roughness)[2] == ending))
    return rows


if __name__ == "__main__":
    for name in [each for each in sys.argv[1:] if each != "--rough"]:
        for reactive in (False, True):
            scenes, shares, alike = np.array(
                compare(Path(name), "--rough" in sys.argv, reactive_traffic=reactive)
            ).T
            print(f"{name}, {'reactive' if reactive else 'replayed'} traffic, {len(scenes)} scenes:")
            print(
                f"  close: mean {shares.mean():.2%}, least {shares.min():.2%}; end alike {alike.mean():.0%}"
            )
            print(
                f"  under 99%: {scenes[shares < 0.99].tolist()}; other ending: {scenes[alike == 0].tolist()}",
                flush=True,
            )
