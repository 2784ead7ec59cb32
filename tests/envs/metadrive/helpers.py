from simdeck.envs.metadrive.macro.scripted import OvertakingPolicy
from simdeck.envs.metadrive.traffic.spawn import Newcomer
from simdeck.envs.metadrive.traffic.tracking import AWAKE
from simdeck.envs.metadrive.traffic.vehicles import TRAFFIC_MODELS

ENGINES = ("bullet", "metadrive")
EMPTY_ROAD = {"lane_num": 3, "lane_width": 3.5, "traffic_density": 0}
STAGED_MODEL = TRAFFIC_MODELS[1]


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
    policy, infos, ends = OvertakingPolicy(env.observation_space, env.action_space), [], []
    while not any(ends):
        observation, _, *ends, info = env.step(policy.act(observation, info))
        infos.append(info)
    return infos


def cars(env):
    return env._episode.fleet.cars


def places(env):
    """Each car's lane, from 0 on the left."""
    return env._episode.network.lanes["place"][cars(env)["lane"]]


def stage_car(env, place, x, state=AWAKE, **fields):
    """Put a car on the first straight of the running episode, which spans x = 10 to `exit_length`."""
    network = env._episode.network
    lane = int(network.roads["first_lane"][network.route[1]]) + place
    env._episode.fleet.add([Newcomer(STAGED_MODEL, *STAGED_MODEL.forces(0.5), lane, x - 10, state, **fields)])


def progress(previous, current):
    return current.distance_m - previous.distance_m
