import numpy as np

from simdeck.envs.metadrive.macro.scripted import OvertakingPolicy
from simdeck.envs.metadrive.physics.world import index_bodies
from simdeck.envs.metadrive.traffic.spawn import Newcomer, car_rows
from simdeck.envs.metadrive.traffic.tracking import AWAKE
from simdeck.envs.metadrive.traffic.vehicles import MODELS
from simdeck.wrappers import PerAgent, Transform

ENGINES = ("native", "metadrive")
EMPTY_ROAD = {"lane_num": 3, "lane_width": 3.5, "traffic_density": 0}
STAGED_MODEL = MODELS[2]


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


def cars(env):
    """The cars and obstacles that are on the map."""
    return env.simulator.scene.cars[~env.simulator.scene.cars["absent"]]


def network(env):
    return env.simulator.road_map.network


def places(env):
    """Each car's lane, from 0 on the left."""
    return env.simulator.scene.lanes["place"][cars(env)["lane"]]


def stage_car(env, place, x, state=AWAKE, road=1, **fields):
    """Add a car to an episode without obstacles. Road 1 of the route spans x = 10 to `exit_length`."""
    scene, world = env.simulator.scene, engine_of(env)
    lane = int(scene.roads["first_lane"][scene.route[road]]) + place
    row = car_rows([Newcomer(2, *STAGED_MODEL.forces(0.5), lane, x - 10.0, state)], network(env))
    for field, value in fields.items():
        row[field] = value
    history = np.insert(scene.history, len(scene.cars), (0, 0, 0, 0, True), axis=1)
    scene.progress["car_count"] += 1
    scene = scene._replace(cars=np.insert(scene.cars, len(scene.cars), row), history=history)
    if env.options.engine == "native":
        moving, scene = scene.bodies, world.populate(scene)
        scene.bodies[:-1] = moving
        index_bodies(scene.bodies)
    else:
        world.sync_bodies(scene)
    replace_scene(env, scene)


def engine_of(env):
    return env._batch.simulator.open()


def replace_scene(env, scene):
    env._batch.simulator.scenes[0], env._episode_camera = scene, None


def progress(previous, current):
    return current.distance_m - previous.distance_m


class SteppedSingly(PerAgent):
    """A wrapper that changes nothing, and is not written for batches."""

    def transform(self, observation_space, action_space):
        return Transform(observation_space, action_space)
