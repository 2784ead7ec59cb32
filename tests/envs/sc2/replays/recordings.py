"""A short made-up game, with a frame for every loop, in the folder layout that the stand-in plays."""

import gzip

from s2clientprotocol import sc2api_pb2 as pb

from tests.envs.sc2.features.samples import COMMAND_CENTER, ZERGLING, frame, game_info, unit

HALL, WORKER, HIDDEN_MINERALS, SEEN_MINERALS = 11, 12, 13, 14
LAST_LOOP = 300


def _command(ability_id, tag, **target):
    return {"unit_command": {"ability_id": ability_id, "unit_tags": [tag], **target}}


ACTIONS = {
    4: _command(524, HALL),  # Train_SCV
    6: {"camera_move": {"center_world_space": {"x": 5, "y": 5}}},
    9: _command(
        321, WORKER, target_world_space_pos={"x": 30.5, "y": 40.5}, queue_command=True
    ),  # Build_Barracks
    12: _command(4132, WORKER),  # unknown
    14: _command(1, WORKER, target_unit_tag=HIDDEN_MINERALS),  # Smart
    290: _command(4, WORKER),  # Stop
}


def record(folder, size=64, winner=1, bot=False):
    info = game_info(size, size, starts=((50.5, 10.5),))
    info.player_info[1].type = pb.Computer if bot else pb.Participant
    files = {"game_info.pb.gz": info}
    for player in (1, 2):
        for loop in [*range(16), *range(286, 292), LAST_LOOP]:
            units = [
                unit(COMMAND_CENTER, 10.5, 50.5, tag=HALL),
                unit(45, loop % 50, 40, tag=WORKER),
                unit(341, 5, 55, tag=HIDDEN_MINERALS if loop < 10 else SEEN_MINERALS, alliance=3),
            ]
            scout = [unit(ZERGLING, 20, 20, alliance=4)] if loop == 7 else []
            observation = frame(*units, *scout, player=player, loop=loop)
            if loop in ACTIONS and (player == 1 or loop == 4):
                observation.actions.add(action_raw=ACTIONS[loop], game_loop=loop)
            if loop == LAST_LOOP:
                observation.player_result.add(
                    player_id=player, result=pb.Victory if player == winner else pb.Defeat
                )
            files[f"p{player}_{loop:05}.obs.pb.gz"] = observation
    folder.mkdir()
    for name, message in files.items():
        (folder / name).write_bytes(gzip.compress(message.SerializeToString(), mtime=0))
    return folder
