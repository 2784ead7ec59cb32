"""SMAC's native engine through `make_vec`, beside JaxMARL's SMAX. It needs `pip install jaxmarl`.

Both take turns on one core, with random allowed actions, resets, observations, masks and the global state.
SMAX is jitted with its sampling and 20 steps in one call. Each has the faster of two sizes of batch.
"""

import os
import time
from collections.abc import Callable, Iterator
from importlib.util import find_spec

import numpy as np

import simdeck
from benchmarks.timing import Figure, interleave
from simdeck.kernels import kernel

SIZES = {"3m": (256, 1024), "2s3z": (256, 1024), "27m_vs_30m": (32, 128)}
STEPS, ROUNDS = 20, 7


@kernel
def sample(masks, draws, actions):
    for row in range(len(masks)):
        left = int(draws[row] * masks[row].sum())
        for action in range(masks.shape[1]):
            left -= masks[row, action]
            if left < 0:
                actions[row] = action
                break


def ours(map_name: str, count: int) -> Callable[[], None]:
    vector = {"num_envs": count, "executor": "serial", "autoreset": "same_step"}
    envs = simdeck.make_vec("smac_3m", {"env.map": map_name, "vector": vector})
    observations, _ = envs.reset(seed=0)
    actions, random = np.zeros(envs.num_envs, np.int64), np.random.default_rng(0)

    def steps() -> None:
        nonlocal observations
        for _ in range(STEPS):
            sample(observations["action_mask"], random.random(len(actions)), actions)
            observations = envs.step(actions)[0]
            envs.state()

    return steps


def smax(map_name: str, count: int) -> Callable[[], None]:
    import jax
    from jaxmarl.environments.smax import HeuristicEnemySMAX, map_name_to_scenario

    env = HeuristicEnemySMAX(scenario=map_name_to_scenario(map_name))

    def step(carried, _):
        key, _, state = carried
        key, for_actions, for_step = jax.random.split(key, 3)
        masks = env.get_avail_actions(state)
        chosen = jax.random.categorical(
            for_actions, jax.numpy.log(jax.numpy.stack([masks[each] for each in env.agents]))
        )
        return (key, *env.step(for_step, state, dict(zip(env.agents, chosen, strict=True)))[:2]), None

    run = jax.jit(jax.vmap(lambda carried: jax.lax.scan(step, carried, length=STEPS)[0]))
    keys = jax.random.split(jax.random.key(0), count)
    carried = keys, *jax.vmap(env.reset)(keys)

    def steps() -> None:
        nonlocal carried
        carried = jax.block_until_ready(run(carried))

    return steps


def measure() -> Iterator[Figure]:
    if not find_spec("jaxmarl"):
        print("  skipped: it needs jaxmarl")
        return
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    for name, sizes in SIZES.items():
        best = {}
        for count in sizes:
            seconds = interleave(
                {"simdeck": ours(name, count), "SMAX": smax(name, count)}, ROUNDS, time.process_time
            )
            best = {
                who: min(best.get(who, np.inf), each * 1e6 / STEPS / count) for who, each in seconds.items()
            }
        for who, each in best.items():
            yield Figure(f"{name}: a step of {who}", each, "us")
        yield Figure(f"{name}: SMAX / simdeck", best["SMAX"] / best["simdeck"], at_least=4)
