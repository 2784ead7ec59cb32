"""One player's side of a replay, in two passes: its commands first, then what it saw before each."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from simdeck.envs.sc2.client.api import Frame
from simdeck.envs.sc2.features.commands import Command, from_message
from simdeck.envs.sc2.features.history import History
from simdeck.envs.sc2.features.options import FeatureOptions
from simdeck.envs.sc2.features.schema import MAX_DELAY, NEUTRAL
from simdeck.envs.sc2.features.strategy import Strategy, matchup
from simdeck.envs.sc2.features.transformer import Features
from simdeck.envs.sc2.features.wire import decode
from simdeck.envs.sc2.replays.viewer import ReplayViewer
from simdeck.errors import SimulatorError

SURVEY_STRIDE_LOOPS = 50
# The game reports an action after it has taken effect. DI-star learns it from this much earlier.
LEAD_LOOPS = 2


class Survey(NamedTuple):
    """The result of the first pass."""

    commands: list[tuple[int, Command]]
    """Each with its game loop. Camera moves are left out: raw observations do not depend on the camera."""
    strategy: Strategy


def survey(viewer: ReplayViewer, player_id: int, options: FeatureOptions) -> Survey:
    game_info, frame = viewer.start(player_id, minimap=False), viewer.observe()
    whole_z = options.model_copy(update={"beginning_order_prob": 1.0, "cumulative_stat_prob": 1.0})
    features = Features(game_info, frame.data, {"feature": whole_z}, game_data=viewer.game_data())
    features.require_map_fits()
    commands = []
    while True:
        for action in frame.actions:
            command = from_message(action)
            if command is not None and command.kind != "camera":
                commands.append(
                    (action.game_loop if action.HasField("game_loop") else frame.game_loop, command)
                )
        if frame.ended or frame.game_loop >= viewer.info.game_duration_loops:
            break
        frame = _advance(viewer, frame, SURVEY_STRIDE_LOOPS)
    commands.sort(key=lambda timed: timed[0])
    labels = (features.reverse_raw_action(command.message(), ()).action for _, command in commands)
    z = features.get_z({"action_info": each} for each in labels)
    races, last_loop = matchup(*features.races), commands[-1][0] if commands else 0
    home = features.home_born_location
    return Survey(commands, Strategy(features.map_name, races, home, z, last_loop, options.spatial_size))


def read_strategy(viewer: ReplayViewer, player_id: int, options: FeatureOptions) -> Strategy:
    """The player's z, whole: the options' probabilities of hiding it are not applied."""
    return survey(viewer, player_id, options).strategy


def read_steps(
    viewer: ReplayViewer, player_id: int, surveyed: Survey, options: FeatureOptions
) -> Iterator[dict[str, Any]]:
    """An unpadded step for each command that DI-star's actions can express."""
    game_info, frame = viewer.start(player_id), viewer.observe()
    features = Features(game_info, frame.data, {"feature": options}, game_data=viewer.game_data())
    z = features.choose_z([surveyed.strategy], np.random.default_rng(0))
    resources, history = _resources(frame), History()
    next_loops = [loop for loop, _ in surveyed.commands[1:]]
    for (loop, command), next_loop in zip(surveyed.commands, [*next_loops, None], strict=False):
        if not frame.ended and frame.game_loop < loop - LEAD_LOOPS:
            frame = _advance(viewer, frame, loop - LEAD_LOOPS - frame.game_loop)
        if frame.ended:
            return
        step = features.transform_obs(frame.data, padding_spatial=True)
        tags = step["game_info"]["tags"]
        if command.target_tag in resources and command.target_tag not in tags.tolist():
            now = {place: tag for tag, place in _resources(frame).items()}
            command = command._replace(target_tag=now.get(resources[command.target_tag], command.target_tag))
        labels = features.reverse_raw_action(command.message(), tags)
        if labels.invalid:
            continue
        delay = 0 if next_loop is None else min(next_loop - loop, MAX_DELAY)
        labels.action["delay"][...], labels.mask["delay"][...] = delay, next_loop is not None
        history.fill(step, z)
        action_type, queued = int(labels.action["action_type"]), int(labels.action["queued"])
        history.record(action_type, delay, queued, labels.selected_tags, labels.target_tag)
        del step["game_info"]
        yield step | {
            "action_info": labels.action,
            "action_mask": labels.mask,
            "selected_units_num": labels.selected_units_num,
        }


def _advance(viewer: ReplayViewer, frame: Frame, loops: int) -> Frame:
    later = viewer.step(loops)
    if not later.ended and later.game_loop <= frame.game_loop:
        raise SimulatorError(f"the replay does not advance past game loop {frame.game_loop}")
    return later


def _resources(frame: Frame) -> dict[int, tuple[float, float]]:
    """Where each neutral unit is. A mineral field or geyser changes its tag as it leaves the fog."""
    units = decode(frame.data).units
    return {tag: (x, y) for tag, x, y in units[units["alliance"] == NEUTRAL][["tag", "x", "y"]].tolist()}
