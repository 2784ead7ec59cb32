"""Stand-ins for tests: one in this process that can be watched and made to lie, and a made-up install."""

import shlex
import sys
from contextlib import nullcontext

from s2clientprotocol import sc2api_pb2 as sc_pb

from simdeck.envs.sc2.actions import make_action
from simdeck.processes import free_ports
from simdeck.standins.sc2.session import Session
from simdeck.standins.sc2.transport import Endpoint

SMALL = {"spatial_size": (48, 64)}
STAND_IN = f'exec {shlex.quote(sys.executable)} -m simdeck.standins.sc2 "$@"'
POSING = f'build=${{0%/*}}\n{STAND_IN} -baseBuild "${{build##*Base}}"'
"""A binary that poses as the build of the folder that it is in."""


class WatchedGame:
    """`tamper(request, response)` may change a response before it is sent."""

    def __init__(self, **session):
        self.port = free_ports()[0]
        self.requests = []
        self.tamper = None
        self.map_path = None
        """If set, the map that is played whichever is asked for."""
        self._session = Session(**session)
        self._endpoint = Endpoint(self.port, lambda: nullcontext(self._answer))

    def sent(self, name):
        return [getattr(request, name) for request in self.requests if request.HasField(name)]

    def close(self):
        self._endpoint.close()

    def _answer(self, message):
        request = sc_pb.Request.FromString(message)
        self.requests.append(request)
        if self.map_path and request.HasField("create_game"):
            request.create_game.local_map.map_path = self.map_path
            message = request.SerializeToString()
        answer = self._session.answer(message)
        if self.tamper is None:
            return answer
        response = sc_pb.Response.FromString(answer)
        self.tamper(request, response)
        return response.SerializeToString()


def attached(*games, **options):
    return {
        "engine": "attach",
        "ports": [game.port for game in games],
        "map": "Arena",
        "feature": SMALL,
        **options,
    }


def make_install(folder, script=STAND_IN, builds=(75689,), maps=("Demo/Arena.SC2Map",), binary="SC2_x64"):
    """Each start of a binary adds a line to `starts`."""
    for build in builds:
        file = folder / "Versions" / f"Base{build}" / binary
        file.parent.mkdir(parents=True)
        file.write_text(f'#!/bin/sh\necho "$0 $*" >> {shlex.quote(str(folder / "starts"))}\n{script}\n')
        file.chmod(0o755)
    for name in maps:
        (folder / "Maps" / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / "Maps" / name).write_bytes(b"map")
    return folder


def starts(folder):
    return (folder / "starts").read_text().splitlines()


def charge(info, delay=32):
    return make_action(
        "Attack_pt", delay=delay, selected_units=info["army"], target_location=info["enemy_location"]
    )


def play(env, act, seed=0):
    """Every step of one episode."""
    observation, info = env.reset(seed=seed)
    steps = []
    while not steps or not (steps[-1][2] or steps[-1][3]):
        steps.append(env.step(act(observation, info)))
        observation, info = steps[-1][0], steps[-1][4]
    return steps
