"""From a map or a replay in a request to the world that plays it."""

import json
from collections.abc import Callable
from pathlib import Path, PureWindowsPath

from s2clientprotocol import sc2api_pb2 as sc_pb

from simdeck.standins.sc2.arena import Arena
from simdeck.standins.sc2.match import Match
from simdeck.standins.sc2.playback import Playback
from simdeck.standins.sc2.terrain import MAP_NAME
from simdeck.standins.sc2.world import RefusedError, World

MAP_PATH = f"{MAP_NAME}.SC2Map"
_REPLAY_FORMAT = 1


def create_match(request: sc_pb.RequestCreateGame) -> Match:
    """The map is the arena, or the path of a folder of recorded frames."""
    if request.WhichOneof("Map") is None:
        raise RefusedError("MissingMap", "name a map")
    if request.realtime:
        raise RefusedError("InvalidPlayerSetup", "the stand-in has no real-time mode")
    setups = dict(enumerate(request.player_setup, start=1))
    participants = [player for player, setup in setups.items() if setup.type == sc_pb.Participant]
    if not participants:
        raise RefusedError("MissingPlayerSetup", "no player is a participant")
    path = request.local_map.map_path or request.battlenet_map_name
    if PureWindowsPath(path).stem == MAP_NAME and not Path(path).is_absolute():
        if len(setups) != 2 or any(setup.type == sc_pb.Observer for setup in setups.values()):
            raise RefusedError("InvalidPlayerSetup", "the arena takes two players")
        return Match(participants, lambda joined: Arena.create(request, joined))
    if not Path(path).is_absolute() or not Path(path).is_dir():
        raise RefusedError("InvalidMapPath", f"{path} is neither {MAP_PATH} nor a folder of recorded frames")
    recorded = Playback(Path(path), "InvalidMapData").players
    if len(recorded) < len(participants):
        raise RefusedError("InvalidPlayerSetup", f"{path} has the frames of only one player")
    return Match(recorded[: len(participants)], lambda joined: Playback(Path(path), "LaunchError"))


def save_replay(world: World) -> bytes:
    return json.dumps({"format": _REPLAY_FORMAT, **world.replay()}).encode()


def open_replay(request: sc_pb.RequestStartReplay | sc_pb.RequestReplayInfo) -> World:
    """The replay is a folder of recorded frames, or what `save_replay` returned."""
    if request.WhichOneof("replay") is None:
        raise RefusedError("MissingReplay", "name a replay")
    if request.HasField("replay_data"):
        return _load(lambda: request.replay_data)
    path = Path(request.replay_path)
    return Playback(path, "InvalidReplayData") if path.is_dir() else _load(path.read_bytes)


def _load(read: Callable[[], bytes]) -> World:
    try:
        saved = json.loads(read())
        if saved["format"] > _REPLAY_FORMAT:
            raise RefusedError("InvalidReplayData", f"format {saved['format']} needs a newer simdeck")
        if "recording" in saved:
            return Playback(Path(saved["recording"]), "InvalidReplayData")
        return Arena.from_replay(saved)
    except OSError as error:
        raise RefusedError("InvalidReplayPath", str(error)) from None
    except (ValueError, KeyError, TypeError):
        details = "the stand-in plays only its own replays and folders of recorded frames"
        raise RefusedError("InvalidReplayData", details) from None
