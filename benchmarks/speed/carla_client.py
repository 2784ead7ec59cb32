"""What `carla_multi` adds to the client and server underneath it.

The peer is a bare client loop on the same stand-in, the same client and the same actors: one batch of
controls, a tick, and a wait for each camera's image. It reads no pixel and measures nothing. The two take
turns, a few steps at a time, with cars that creep forward and steer from side to side.

Growth is the env's time per actor with 30 cars, each with an 84-pixel camera, over that with 3.
"""

import statistics
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing

import carla

from benchmarks.timing import Figure, interleave
from simdeck.envs.carla import CarlaMultiEnv
from simdeck.envs.carla.actions import BRAKE, DISCRETE_CONTROLS, FORWARD_LEFT, FORWARD_RIGHT

ACTIONS = (FORWARD_LEFT, FORWARD_RIGHT, FORWARD_RIGHT, FORWARD_LEFT, BRAKE)
CROWDS = (3, 10, 30)
TIMEOUT_S = 30.0


def grid_of_cars(count: int) -> dict:
    """Cars in both lanes of DemoTown's streets along x, each with its goal far away."""
    starts = [
        [direction * x, street + direction * 1.75, 0]
        for x in (-50, 25, -35, 40, -20)
        for street in (0, 80, -80)
        for direction in (1, -1)
    ]
    actors = {f"car{n}": {"start": start, "end": [81.75, -30, 0]} for n, start in enumerate(starts[:count])}
    return {"map": "DemoTown", "max_steps": 100_000, "actors": actors}


def env_steps(env: CarlaMultiEnv) -> Callable[[], None]:
    def run() -> None:
        for action in ACTIONS:
            env.step(dict.fromkeys(env.agents, action))
        assert env.agents == env.possible_agents

    return run


def bare_steps(env: CarlaMultiEnv) -> Callable[[], None]:
    session = env._episode.simulation.supervisor.session
    client, world = session.client, session.world
    cars = [actor.body.id for actor in env._episode.actors.values()]
    cameras = [actor.sensors["image"] for actor in env._episode.actors.values()]

    def run() -> None:
        for action in ACTIONS:
            throttle, steer = DISCRETE_CONTROLS[action]
            control = carla.VehicleControl(max(throttle, 0), steer, max(-throttle, 0))
            client.apply_batch_sync([carla.command.ApplyVehicleControl(car, control) for car in cars])
            frame = world.tick()
            for camera in cameras:
                assert camera.has(frame, TIMEOUT_S)

    return run


def measure() -> Iterator[Figure]:
    with ExitStack() as stack:
        envs = {}
        for count in CROWDS:
            env = CarlaMultiEnv(engine="standin", scenarios=grid_of_cars(count), end_on_collision=False)
            envs[count] = stack.enter_context(closing(env))
        ratios = {}
        for count, env in envs.items():
            samples = []
            for seed in range(5):
                env.reset(seed=seed)
                samples.append(interleave({"env": env_steps(env), "bare": bare_steps(env)}, rounds=20))
            ratios[count] = statistics.median(sample["env"] / sample["bare"] for sample in samples)
        for env in envs.values():
            env.reset(seed=0)
        seconds = interleave({count: env_steps(env) for count, env in envs.items()}, rounds=40)
    yield Figure("env step / bare client loop, 3 cameras of 84 pixels", ratios[3], at_most=1.3)
    yield Figure("env step / bare client loop, 30 cameras", ratios[30])
    for count in CROWDS:
        yield Figure(f"env step with {count} actors", 1000 * seconds[count] / len(ACTIONS), "ms")
    yield Figure("time per actor, 30 actors / 3 actors", seconds[30] / 30 / (seconds[3] / 3), at_most=1.0)
    yield Figure("time per actor, 30 actors / 10 actors", seconds[30] / 30 / (seconds[10] / 10))
