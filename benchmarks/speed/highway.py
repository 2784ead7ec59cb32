"""`md_tactical` beside EnvPool's `highway-fast`. It needs `pip install envpool`.

Each has 64 envs on one thread, under random actions and with resets, and times are CPU time. They are not
one task. EnvPool moves 21 kinematic cars in 5 frames a step, on a straight road; we move sprung cars on tyres
in 30 frames. So the time is also given for each frame of a car, and for our physics alone.
"""

import time
from collections.abc import Iterator
from importlib.util import find_spec

import numpy as np

import simdeck
from benchmarks.timing import Figure, interleave
from simdeck.driving.physics.bodies import CAR
from simdeck.driving.physics.step import advance
from simdeck.envs.metadrive.macro.actions import FRAMES_PER_STEP

ENVS, STEPS = 64, 20


def measure() -> Iterator[Figure]:
    if not find_spec("envpool"):
        print("  skipped: pip install envpool")
        return
    import envpool

    theirs = envpool.make_gymnasium("highway-fast-v0", num_envs=ENVS, num_threads=1, seed=0)
    random = np.random.default_rng(0)

    def burst(envs) -> None:
        for _ in range(STEPS):
            envs.step(random.integers(5, size=ENVS))

    with simdeck.make_vec("md_tactical", {"vector.num_envs": ENVS, "vector.executor": "serial"}) as ours:
        theirs.reset()
        ours.reset(seed=0)
        for _ in range(100):  # Until most of its 1,000 maps have been built.
            burst(ours)
        worlds = [each.episode.world.bodies.copy() for each in ours.get_attr("simulator")]
        frame_s = ours.get_attr("options")[0].physics_world_step_size

        def physics() -> None:
            for _ in range(STEPS):
                for bodies in worlds:
                    advance(np.frombuffer(bytearray(bodies.data), bodies.dtype), frame_s, FRAMES_PER_STEP)

        bursts = {"theirs": lambda: burst(theirs), "ours": lambda: burst(ours), "physics": physics}
        step_us = {
            key: 1e6 * each / ENVS / STEPS for key, each in interleave(bursts, 9, time.process_time).items()
        }
    our_frames = FRAMES_PER_STEP * np.mean([(bodies["kind"] == CAR).sum() for bodies in worlds])
    their_frames = (theirs.config["vehicles_count"] + 1) * theirs.config["simulation_frequency"]
    yield Figure("highway-fast: a step", step_us["theirs"], "µs")
    yield Figure("md_tactical: a step", step_us["ours"], "µs")
    yield Figure("md_tactical: its physics alone", step_us["physics"], "µs")
    yield Figure("md_tactical: frames of cars in a step", our_frames, "")
    yield Figure("highway-fast: a car's frame", step_us["theirs"] / their_frames, "µs")
    yield Figure("md_tactical: a car's frame", step_us["ours"] / our_frames, "µs")
