from typing import NamedTuple

import numpy as np

from simdeck.driving.physics.bodies import ABSENT
from simdeck.driving.physics.models import MODELS
from simdeck.driving.physics.step import index_bodies
from simdeck.driving.roads.lanes import NONE
from simdeck.driving.traffic.spawn import Spawn
from simdeck.driving.world import DRIVING, GONE
from simdeck.envs.metadrive.macro.episode import empty_episode
from simdeck.envs.metadrive.macro.scripted import OvertakingPolicy
from simdeck.envs.metadrive.macro.simulator import MacroWorld
from simdeck.envs.metadrive.macro.starts import put_down
from simdeck.kernels import new_table
from simdeck.wrappers import PerAgent, Transform

ENGINES = ("native", "metadrive")
EMPTY_ROAD = {"lane_num": 3, "lane_width": 3.5, "traffic_density": 0}
STAGED_MODEL = MODELS[1]


def drive(env, letters):
    """The results of Left, Idle, Right, Faster and Slower, up to the episode's end."""
    results = []
    for letter in letters:
        results.append(env.step("LIRFS".index(letter)))
        if any(results[-1][2:4]):
            break
    return results


def drive_scripted(env, seed):
    """Every `info` of an episode on map `seed`."""
    observation, info = env.reset(seed=seed, options={"map_seed": seed})
    policy, infos, ends = (
        OvertakingPolicy(env.observation_space, env.action_space, env.options.model_dump()),
        [],
        [],
    )
    while not any(ends):
        observation, _, *ends, info = env.step(policy.act(observation, info))
        infos.append(info)
    return infos


class Outline(NamedTuple):
    x: float
    y: float
    heading: float
    length_m: float
    width_m: float


def outlines(env):
    """Of the bodies that are there, on either engine of `metadrive`."""
    bodies = env.simulator.bodies
    shapes = bodies[["shown_x", "shown_y", "shown_heading", "length_m", "width_m"]]
    return [Outline(*each) for each in shapes[bodies["kind"] != ABSENT].tolist()]


def cars(env, all_rows=False):
    """A copy of the cars and obstacles that are on `md_macro`'s map."""
    bodies, cars, *_ = env.simulator.episode.world
    columns = {name: bodies[f"shown_{name}"] for name in ("x", "y", "heading")}
    columns |= {name: bodies[name] for name in ("length_m", "width_m", "speed_kmh")}
    columns |= {name: cars[name] for name in ("lane", "lateral_m", "role", "engine_force", "brake_force")}
    table = np.rec.fromarrays(columns.values(), names=list(columns))
    return table if all_rows else table[cars["role"] != GONE]


def network(env):
    return env.simulator.road_map.network


def places(env):
    """Each car's lane, from 0 on the left."""
    return network(env).lanes["place"][cars(env)["lane"]]


def stage_car(env, place, x, state=DRIVING, road=1, **fields):
    """Add a car to an episode. Road 1 of the route spans x = 10 to `exit_length`."""
    old, road_map = env.simulator
    lane = network(env).lanes_of([network(env).route[road]])[place]
    spawn = new_table(
        Spawn, model=MODELS.index(STAGED_MODEL), role=state, lane=lane, along_m=x - 10, power=0.5
    )
    spawn["destination"] = NONE
    spawns = np.concatenate([old.spawns, spawn], dtype=spawn.dtype)
    new = empty_episode(old.settings, road_map, spawns, old.stage, 0, filmed=len(old.film) > 0)
    new = new._replace(progress=old.progress, outcome=old.outcome, trail=old.trail)
    put_down(new.world, spawns)
    new.world.bodies[:-1], new.world.cars[:-1], new.history[:, :-1] = *old.world[:2], old.history
    index_bodies(new.world.bodies)
    for field, value in fields.items():
        new.world.cars[field][-1] = value
    engine = engine_of(env)
    if env.options.engine != "native":
        new.entering[:-1], engine._episode = False, new
        engine._sync_cars()
    env._batch.simulator.begin(0, MacroWorld(new, road_map))
    if film := env._episode_film:
        film._episode, film._undrawn = new, []


def engine_of(env):
    return env._batch.simulator.open()


def progress(previous, current):
    return current.distance_m - previous.distance_m


class SteppedSingly(PerAgent):
    """A wrapper that changes nothing, and is not written for batches."""

    def transform(self, observation_space, action_space):
        return Transform(observation_space, action_space)
