"""Scenes in DemoTown, whose streets run along x and y = -80, 0 and 80, with lanes 1.75 m to each side."""

import math
import os

import numpy as np
import pytest
from gymnasium import spaces

from simdeck.envs.carla import ClientSensor, ServerSensor
from simdeck.envs.carla.scripted import ScriptedDriver

REAL = bool(os.environ.get("CARLA_SERVER"))
standin_only = pytest.mark.skipif(REAL, reason="needs the stand-in's determinism or its buildings")

EASTWARDS = {"start": [-60, 1.75, 0], "end": [60, 1.75, 0]}
WESTWARDS = {"start": [60, -1.75, 0], "end": [-60, -1.75, 0]}
SOUTHWARDS = {"start": [-1.75, -35, 0], "end": [-1.75, 40, 0]}
SHORT = {"start": [-60, 1.75, 0], "end": [-50, 1.75, 0]}
PARKED = {"start": [30, 81.75, 0], "end": [50, 81.75, 0]}


def scene(max_steps=1000, **actors):
    return {"map": "DemoTown", "max_steps": max_steps, "actors": actors}


def repeat(env, actions, steps):
    """The last step's result, after that many steps or when the episode ends."""
    for _ in range(steps):
        result = env.step({name: action for name, action in actions.items() if name in env.agents})
        if not env.agents:
            break
    return result


def drive_scripted(env, seed=0, steps=None, **reset_options):
    """Each agent's infos over an episode, the reset's first."""
    drivers = {
        name: ScriptedDriver(None, env.action_space(name), dict(env.unwrapped.options))
        for name in env.possible_agents
    }
    history = {name: [info] for name, info in env.reset(seed=seed, options=reset_options)[1].items()}
    played = 0
    while env.agents and played != steps:
        infos = env.step({name: drivers[name].act(None, history[name][-1]) for name in env.agents})[4]
        for name, info in infos.items():
            history[name].append(info)
        played += 1
    return history


def simulation_of(env):
    return env.unwrapped._batch.simulation


def positions(env):
    """Of every road user, on the world's axes."""
    return simulation_of(env).episodes.worlds.users["position"][0].copy()


def session_of(env):
    return simulation_of(env).supervisor.session


def server_of(env):
    return simulation_of(env).supervisor.server


def spawned(world):
    """The type of each actor that is not part of the town."""
    kinds = (actor.type_id for actor in world.get_actors())
    return sorted(
        kind for kind in kinds if kind.startswith(("vehicle.", "walker.", "sensor.", "controller."))
    )


def speed_reward(previous, current):
    return 100 * current.step + previous.step


def broken_reward(previous, current):
    raise RuntimeError("a fault in the user's own code")


def nan_reward(previous, current):
    return float("nan")


class Compass(ServerSensor):
    blueprint = "sensor.other.imu"
    space = spaces.Box(0, 360, (1,), np.float32)

    def decode(self, measurement):
        return np.array([math.degrees(measurement.compass)], np.float32)


class Nearest(ClientSensor):
    space = spaces.Box(-500, 500, (2,), np.float32)

    def observe(self, scene):
        way = (scene.others[0].point - scene.ego.point) / scene.ego.heading
        return np.array([way.real, way.imag], np.float32)
