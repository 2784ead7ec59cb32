"""From replay files to a dataset."""

import hashlib
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from s2clientprotocol import sc2api_pb2

from simdeck.envs.sc2.features.strategy import strategy_entry
from simdeck.envs.sc2.features.wire import MalformedObservationError
from simdeck.envs.sc2.options import DatasetOptions
from simdeck.envs.sc2.replays.folder import DatasetFolder
from simdeck.envs.sc2.replays.reader import read_steps, survey
from simdeck.envs.sc2.replays.steps import ReplaySteps
from simdeck.envs.sc2.replays.version import MAX_REPLAY_BYTES
from simdeck.envs.sc2.replays.viewer import ReplayViewer
from simdeck.errors import ConfigError, SimulatorError
from simdeck.stored import read_limited

_RECORDING_MARK = "game_info.pb.gz"
_MAX_FAILURES_SHOWN = 10


def write_dataset(
    replays: str | Path | Iterable[str | Path],
    out: str | Path,
    options: DatasetOptions | Mapping[str, Any] | None = None,
    /,
    *,
    progress: Callable[[str], object] = lambda line: None,
    **keywords: Any,
) -> ReplaySteps:
    """Read replays, or folders of them, through the game, and add their steps to the dataset `out`.

    Args:
        replays: What `out` already holds is not read again.
        options: `DatasetOptions`, as an object, a mapping or keywords.
        progress: Gets a line for each game.

    Returns:
        All the steps of the dataset.

    Raises:
        ConfigError: At the end, with each replay that could not be read. The others are kept.
        SimulatorError: The same, if the game failed on any of them.

    >>> write_dataset("replays/", "zerg", players="winners")  # doctest: +SKIP
    """
    parsed = DatasetOptions.parse(options, **keywords)
    paths = _find([replays] if isinstance(replays, str | Path) else replays)
    folder = DatasetFolder.for_writing(Path(out).expanduser(), parsed.feature)
    failures: dict[Path, Exception] = {}
    viewer = ReplayViewer(parsed)
    try:
        for path in paths:
            try:
                _add_replay(viewer, folder, path, parsed, progress)
            except (ConfigError, SimulatorError, MalformedObservationError) as error:
                failures[path] = error
                progress(f"{path.name}: failed")
    finally:
        viewer.close()
        folder.write_strategies()
    if failures:
        raise _as_one_error(failures, len(paths))
    return ReplaySteps(folder.path)


def _find(given: Iterable[str | Path]) -> list[Path]:
    found: list[Path] = []
    for path in (Path(each).expanduser().resolve() for each in given):
        if path.is_file() or (path / _RECORDING_MARK).is_file():
            found.append(path)
        elif not path.is_dir():
            raise ConfigError(f"there is no replay {path}")
        elif inside := sorted(filter(_is_replay, path.rglob("*"))):
            found += inside
        else:
            raise ConfigError(f"{path} holds no .SC2Replay file")
    if not found:
        raise ConfigError("name at least one replay")
    return list(dict.fromkeys(found))


def _is_replay(path: Path) -> bool:
    # macOS leaves a `._` twin beside each file that it copies.
    return path.suffix.lower() == ".sc2replay" and not path.name.startswith(".") and path.is_file()


def _digest(path: Path) -> str:
    """Names a replay by its content, so that a copy or a new name does not count twice."""
    digest = hashlib.sha256()
    for file in sorted(path.glob("*.pb.gz")) if path.is_dir() else [path]:
        digest.update(read_limited(file, MAX_REPLAY_BYTES))
    return digest.hexdigest()[:16]


def _add_replay(
    viewer: ReplayViewer,
    folder: DatasetFolder,
    path: Path,
    options: DatasetOptions,
    progress: Callable[[str], object],
) -> None:
    digest = _digest(path)
    sides = (options.players,) if isinstance(options.players, int) else (1, 2)
    if all(folder.has(f"{digest}-p{side}") for side in sides):  # No need to start the game to learn more.
        progress(f"{path.name}: already there")
        return
    viewer.open(path)
    players = _chosen_players(viewer, options.players)
    if not players:
        progress(f"{path.name}: no player to read")
    for player in players:
        player_id = player.player_info.player_id
        name = f"{digest}-p{player_id}"
        if folder.has(name):
            progress(f"{path.name}, player {player_id}: already there")
            continue
        # With one seed for all, every game would hide the same parts of z.
        seed = int.from_bytes(hashlib.sha256(f"{options.feature.seed} {name}".encode()).digest()[:4])
        feature = options.feature.model_copy(update={"seed": seed})
        surveyed = survey(viewer, player_id, feature)
        description = {
            "replay": path.name,
            "player": player_id,
            "engine": options.engine,
            "game_version": viewer.info.game_version,
            "result": sc2api_pb2.Result.Name(_result(player)).lower(),
            "mmr": player.player_mmr,
            "commands": len(surveyed.commands),
            "strategy": strategy_entry(surveyed.strategy),
        }
        steps = folder.add(name, description, read_steps(viewer, player_id, surveyed, feature))
        progress(f"{path.name}, player {player_id}: {steps} steps from {len(surveyed.commands)} commands")


def _result(player: Any) -> int:
    # Unset, the field would read as its first value, a victory.
    result: int = (
        player.player_result.result if player.player_result.HasField("result") else sc2api_pb2.Undecided
    )
    return result


def _chosen_players(viewer: ReplayViewer, wanted: str | int) -> list[Any]:
    players = list(viewer.info.player_info)
    if players:  # `replay_info` does not say which side is the built-in bot, but `game_info` does.
        described = viewer.start(players[0].player_info.player_id, minimap=False).player_info
        others = {each.player_id for each in described if each.type != sc2api_pb2.Participant}
        players = [each for each in players if each.player_info.player_id not in others]
    if wanted == "winners":
        return [each for each in players if _result(each) == sc2api_pb2.Victory]
    return [each for each in players if wanted in ("all", each.player_info.player_id)]


def _as_one_error(failures: Mapping[Path, Exception], total: int) -> Exception:
    names_by_reason: dict[str, list[str]] = {}
    for path, error in failures.items():
        names_by_reason.setdefault(str(error), []).append(path.name)
    lines = [
        f"{names[0]}{f' and {len(names) - 1} more' if names[1:] else ''}: {reason}"
        for reason, names in list(names_by_reason.items())[:_MAX_FAILURES_SHOWN]
    ]
    kept = "; the others are in the dataset" if len(failures) < total else ""
    kind = (
        ConfigError if all(isinstance(error, ValueError) for error in failures.values()) else SimulatorError
    )
    return kind("\n".join([f"{len(failures)} of {total} replays could not be read{kept}", *lines]))
