"""From a map or a replay in a request to the world that plays it."""

import json
import random
from collections.abc import Mapping
from itertools import count
from pathlib import Path, PureWindowsPath
from typing import Any

from google.protobuf.json_format import ParseError
from s2clientprotocol import sc2api_pb2 as sc_pb

from simdeck.envs.sc2.replays.version import MAX_REPLAY_BYTES, replay_build
from simdeck.envs.sc2.smac.battles import capabilities
from simdeck.envs.sc2.smac.battles.maps import OWN_BATTLE, Battle, map_names
from simdeck.errors import ConfigError
from simdeck.standins.sc2 import beacon
from simdeck.standins.sc2.arena import Arena
from simdeck.standins.sc2.match import Match
from simdeck.standins.sc2.playback import Playback
from simdeck.standins.sc2.skirmish import Skirmish
from simdeck.standins.sc2.terrain import MAP_NAME
from simdeck.standins.sc2.world import RefusedError, World
from simdeck.stored import Format, read_limited

_SMAC_MAPS = (*map_names(), capabilities.MAP_FILE)
MAP_PATHS = (
    f"{MAP_NAME}.SC2Map",
    f"mini_games/{beacon.MAP_NAME}.SC2Map",
    *(f"SMAC_Maps/{name}.SC2Map" for name in _SMAC_MAPS),
)
_UNREADABLE = "ParsingError", "Could not open initData for the replay"  # The game's words.


def _with_debug_commands(saved: dict[str, Any]) -> dict[str, Any]:
    """Format 1 knew only the command to kill, as a list of tags."""
    events = [
        [loop, {"debug": {"killUnit": {"tag": event}}} if isinstance(event, list) else event]
        for loop, event in saved.get("events", ())
    ]
    return saved | {"events": events}


_REPLAY_FORMAT = Format("a replay of the stand-in", 2, {1: _with_debug_commands}, MAX_REPLAY_BYTES)


def create_match(request: sc_pb.RequestCreateGame) -> Match:
    """The map is known by its name, or is the path of recorded frames."""
    if request.WhichOneof("Map") is None:
        raise RefusedError("MissingMap", "name a map")
    if request.realtime:
        raise RefusedError("InvalidPlayerSetup", "the stand-in has no real-time mode")
    types = [setup.type for setup in request.player_setup]
    participants = [player for player, kind in enumerate(types, start=1) if kind == sc_pb.Participant]
    if not participants:
        raise RefusedError("MissingPlayerSetup", "no player is a participant")
    path = request.local_map.map_path or request.battlenet_map_name
    if Path(path).is_absolute() and Path(path).exists():
        recorded = Playback(Path(path), "InvalidMapData").players
        if len(recorded) < len(participants):
            raise RefusedError("InvalidPlayerSetup", f"{path} has the frames of only one player")
        return Match(recorded[: len(participants)], lambda joined: Playback(Path(path), "LaunchError"))
    name, sent_map = PureWindowsPath(path).stem, path if request.local_map.map_data else ""
    if name == MAP_NAME:
        if len(types) != 2 or sc_pb.Observer in types:
            raise RefusedError("InvalidPlayerSetup", "the arena takes two players")
        return Match(participants, lambda joined: Arena.create(request, joined), sent_map)
    has_bot = name in _SMAC_MAPS or path == OWN_BATTLE
    if not has_bot and name != beacon.MAP_NAME:
        raise RefusedError(
            "InvalidMapPath", f"{path} is not one of {', '.join(MAP_PATHS)}, nor recorded frames"
        )
    if types != [sc_pb.Participant, *[sc_pb.Computer] * has_bot]:
        raise RefusedError("InvalidPlayerSetup", f"{name} takes one agent{' and a bot' * has_bot}")
    seed = request.random_seed if request.HasField("random_seed") else random.getrandbits(32)
    if not has_bot:
        draws = random.Random(seed)  # For restarts too.
        return Match(participants, lambda joined: beacon.Beacon(name, draws.getrandbits(32)), sent_map)
    battle, seeds = _sent_battle(request.local_map.map_data) if path == OWN_BATTLE else None, count(seed)
    return Match(participants, lambda joined: Skirmish(name, next(seeds), battle), "" if battle else sent_map)


def _sent_battle(data: bytes) -> Battle:
    try:
        return Battle.model_validate_json(data)
    except ValueError as error:
        raise RefusedError("InvalidMapData", str(error)) from None


def save_replay(match: Match) -> bytes:
    header = {"format": _REPLAY_FORMAT.number, "map_path": match.sent_map, "names": match.player_names}
    return json.dumps(header | match.world.replay()).encode()


def open_replay(
    request: sc_pb.RequestStartReplay | sc_pb.RequestReplayInfo, base_build: int
) -> tuple[World, str]:
    """The world of recorded frames or of what `save_replay` gave, and the path of the map that it needs."""
    if request.WhichOneof("replay") is None:
        raise RefusedError("MissingReplay", "name a replay")
    path = Path(request.replay_path)
    if request.HasField("replay_path") and path.is_dir():
        return Playback(path, "InvalidReplayData"), ""
    try:
        data = (
            request.replay_data if request.HasField("replay_data") else read_limited(path, MAX_REPLAY_BYTES)
        )
    except ConfigError as error:
        raise RefusedError("InvalidReplayPath", str(error)) from None
    if base_build and (build := replay_build(data)) and build.base_build != base_build:
        raise RefusedError(*_UNREADABLE)
    try:
        return _REPLAY_FORMAT.parse(data, "the file", _load)
    except (ConfigError, ParseError) as error:
        details = f"{error}. The stand-in plays only its own replays and folders of recorded frames"
        raise RefusedError("InvalidReplayData", details) from None


def _load(saved: Mapping[str, Any]) -> tuple[World, str]:
    if any("_" in name for name in saved.get("names", ())):  # As is reported of the game.
        raise RefusedError(*_UNREADABLE)
    if "recording" in saved:
        return Playback(Path(saved["recording"]), "InvalidReplayData"), ""
    if "map" not in saved:
        return Arena.from_replay(saved), str(saved.get("map_path", ""))
    kind = beacon.Beacon if saved["map"] == beacon.MAP_NAME else Skirmish
    return kind.from_replay(saved), str(saved.get("map_path", ""))
