"""`metadrive_multi` on the native engine, against stock MetaDrive 0.4.3's `MultiAgentRoundaboutEnv`.

Both have 40 cars under the scripted driver, whose own time is left out. The native side is 8 envs in a batch,
resets included. Times are CPU seconds for each step of an agent that has a car, and the two take turns.
"""

from collections.abc import Iterator
from contextlib import closing

import numpy as np

import simdeck
from benchmarks.speed.metadrive_native import Clock
from benchmarks.timing import Figure
from simdeck.envs.metadrive.continuous.scripted import LanePolicy
from simdeck.envs.metadrive.engines.guard import import_metadrive
from simdeck.integrations.rows import row_infos

ENVS, TURNS, STOCK_STEPS, NATIVE_STEPS = 8, 8, 40, 40


def measure() -> Iterator[Figure]:
    import_metadrive()
    from metadrive.envs import MultiAgentRoundaboutEnv

    clock, overrides = Clock(), ["env.engine=native", f"vector.num_envs={ENVS}", "vector.executor=serial"]
    with (
        closing(MultiAgentRoundaboutEnv({"log_level": 50})) as stock,
        simdeck.make_vec("metadrive_roundabout", overrides) as envs,
    ):
        options = simdeck.load_config("metadrive_roundabout").env.options
        driver = LanePolicy(envs.single_observation_space, envs.single_action_space, options)
        seen, _ = stock.reset()
        envs.reset(seed=0)
        envs.step(np.zeros((envs.num_envs, 2)))
        observations, infos = clock.time("native", 0, envs.reset, seed=0)
        for _ in range(TURNS):
            for _ in range(STOCK_STEPS):
                actions = {
                    name: driver.act(seen[name], {"lane_width_m": 3.5, "speed_kmh": car.speed_km_h})
                    for name, car in stock.agents.items()
                }
                seen, *_ = clock.time("stock", len(actions), stock.step, actions)
            for _ in range(NATIVE_STEPS):
                actions = np.array(list(map(driver.act, observations, row_infos(infos, len(observations)))))
                observations, *_, infos = clock.time(
                    "native", (~infos["seat_waiting"]).sum(), envs.step, actions
                )
    for name in ("stock", "native"):
        yield Figure(f"{name}: an agent's step at the roundabout", clock.step_us(name), "us")
    yield Figure(
        "native, batched: against stock", clock.step_us("stock") / clock.step_us("native"), at_least=100
    )
