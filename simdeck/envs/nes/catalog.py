"""Finds a game's definition by name, by file or by its ROM's hash."""

from functools import cache
from pathlib import Path

from simdeck.config import load_file
from simdeck.envs.nes import stable_retro
from simdeck.envs.nes.controls import STANDARD_ACTIONS
from simdeck.envs.nes.game import Game
from simdeck.envs.nes.rom import Rom, read_rom
from simdeck.errors import ConfigError, did_you_mean

DETECT = "detect"
NO_REWARD = "no reward is known"
OWN_GAME = "catch"
BUILT_IN = {file.stem: file for file in sorted(Path(__file__).with_name("games").glob("*.yaml"))}


def read_game(path: Path) -> Game:
    """The game in a YAML file, or in a folder laid out as stable-retro's are."""
    if path.is_dir():
        return stable_retro.convert(path)
    game = load_file(path, Game)
    if not game.model_fields_set:
        raise ConfigError(f"{path} is empty; a game's definition has keys such as variables, reward and done")
    return game


@cache
def _built_in(name: str) -> Game:
    return read_game(BUILT_IN[name])


def named_game(name: str, has_own_reward: bool) -> Game:
    """One of simdeck's definitions, or of stable-retro's."""
    if name in BUILT_IN:
        return _built_in(name)
    definitions = stable_retro.definitions()
    for folder in filter(None, map(definitions.get, (name, f"{name}-v0"))):
        game = stable_retro.convert(folder, drop_lua=has_own_reward)
        return game.model_copy(update={"sha1": tuple(stable_retro.hashes(folder))})
    hint = did_you_mean(name, [*BUILT_IN, *definitions])
    choices = f"; give {', '.join(BUILT_IN)}, a YAML file, or a name of stable-retro's if that is installed"
    raise ConfigError(f"unknown game {name!r}{hint or choices}")


def choose(game: Game | str | None, rom_path: Path | None, has_own_reward: bool) -> tuple[Game, Rom, str]:
    """The game and ROM that the options `game` and `rom` stand for, and why there is no reward, if so."""
    if game is None:
        game = DETECT if rom_path else OWN_GAME
    if isinstance(game, str) and game != DETECT:
        game = named_game(game, has_own_reward)
    rom_path = rom_path or (game.rom if isinstance(game, Game) else None)
    if rom_path is None:
        raise ConfigError("there is no ROM to play; give one with env.rom=PATH")
    rom = read_rom(rom_path)
    reason = "its definition has none"
    if isinstance(game, str):
        game, reason = _match(rom)
    if game.sha1 and set(rom.hashes).isdisjoint(game.sha1):
        raise ConfigError(
            f"{rom.path} is not the ROM of {game.name}: its SHA-1 is {rom.sha1}, not {game.sha1[0]}; "
            f"set env.game={DETECT} to play it as what it is"
        )
    if game.reward or game.bonuses or game.frame_reward or has_own_reward:
        return game, rom, ""
    remedy = "Describe the game in the option `game`, or name a function in `reward`."
    return game, rom, f"{NO_REWARD} for {rom.path.name}, so every reward is 0: {reason}. {remedy}"


def _match(rom: Rom) -> tuple[Game, str]:
    """The game, and why it would have no reward."""
    for game in map(_built_in, BUILT_IN):
        if set(rom.hashes) & set(game.sha1):
            return game, ""
    for folder in filter(None, map(_stable_retro_by_hash().get, rom.hashes)):
        how = "has a Lua script, which simdeck does not run" if stable_retro.uses_lua(folder) else "has none"
        return stable_retro.convert(folder, drop_lua=True), f"stable-retro's {folder.name} {how}"
    # No start sequence skips its title screen, so the player needs Start.
    unknown = Game.parse(name=rom.path.name, actions=[*STANDARD_ACTIONS, ["start"]])
    return unknown, f"no definition has its SHA-1, {rom.sha1}"


@cache
def _stable_retro_by_hash() -> dict[str, Path]:
    folders = stable_retro.definitions().values()
    return {sha1: folder for folder in folders for sha1 in stable_retro.hashes(folder)}
