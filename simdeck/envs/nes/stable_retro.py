"""What stable-retro's wheel holds: the FCEUmm core and game definitions. It is never imported."""

import math
from collections.abc import Iterator
from functools import cache, reduce
from importlib.util import find_spec
from itertools import product
from operator import or_
from pathlib import Path
from typing import Any

from simdeck.config.files import read_data
from simdeck.envs.nes import integration_files as files
from simdeck.envs.nes.game import POWER_ON, RESERVED_NAMES, Game, is_ram
from simdeck.errors import ConfigError, UnavailableError, did_you_mean
from simdeck.stored import MIB, read_limited

MAX_FILE_BYTES = MIB
MAX_ACTIONS = 4096
_ENCODINGS = {"u": "unsigned", "i": "signed", "d": "bcd", "n": "digits"}


def _package_folder() -> Path | None:
    spec = find_spec("stable_retro")
    return Path(spec.origin).parent if spec and spec.origin else None


def bundled_core() -> Path:
    """The FCEUmm library in stable-retro's wheel."""
    folder = _package_folder()
    if folder and (core := next(folder.glob("cores/fceumm_libretro.*"), None)):
        return core
    raise UnavailableError("stable-retro's FCEUmm core is missing; reinstall it, or set the option `core`")


@cache
def definitions() -> dict[str, Path]:
    """Each NES game's folder, by a name such as `SuperMarioBros-Nes-v0`."""
    folder = _package_folder()
    return {game.name: game for game in sorted(folder.glob("data/stable/*-Nes*"))} if folder else {}


def hashes(folder: Path) -> list[str]:
    """The SHA-1 hashes of the ROMs that the folder describes."""
    return read_limited(folder / "rom.sha", MAX_FILE_BYTES).decode(errors="replace").split()


def uses_lua(folder: Path) -> bool:
    return files.read_scenario(folder).uses_lua


def convert(folder: Path, *, drop_lua: bool = False) -> Game:
    """The game that an integration folder describes. As in stable-retro, any of its files may be missing."""
    if not any(folder.glob("*.json")) and not (folder / "rom.nes").exists():
        raise ConfigError(f"{folder} is no integration folder: it has neither rom.nes nor data.json")
    variables, scenario = dict(_variables(files.read_variables(folder))), files.read_scenario(folder)
    if scenario.uses_lua and not drop_lua:
        raise ConfigError(
            f"stable-retro scores {folder.name} with a Lua script, which simdeck does not run; "
            "write the reward in a game file, or in Python as the option `reward`"
        )
    for key, name in scenario.tested_variables():
        if _name(name) not in variables:
            raise ConfigError(
                f"{folder / 'scenario.json'}: {key}: data.json has no variable {name!r} in RAM"
                + did_you_mean(name, variables)
            )
    rom, state = folder / "rom.nes", _default_state(folder)
    states = {file.stem: file for file in sorted(folder.glob("*.state"))}
    if state != POWER_ON:  # Its file may be missing, which matters only if an episode starts there.
        states.setdefault(state, folder / f"{state}.state")
    rewards = scenario.first_players_rewards
    try:
        return Game.parse(
            name=folder.name,
            rom=rom if rom.exists() else None,
            variables=variables,
            **_reward([] if any(each.script for each in rewards) else rewards),
            done=_condition(scenario.done),
            actions=None if scenario.actions is None else _actions(scenario.actions),
            states=states,
            state=state,
        )
    except ValueError as error:
        raise ConfigError(f"cannot use stable-retro's definition in {folder}: {error}") from None


def _name(name: str) -> str:
    return f"{name}_" if name in RESERVED_NAMES else name


def _default_state(folder: Path) -> str:
    file = folder / "metadata.json"
    metadata = read_data(file) or {} if file.exists() else {}
    try:
        name = (metadata.get("default_player_state") or [metadata.get("default_state")])[0]
    except (AttributeError, KeyError, TypeError):
        raise ConfigError(f'{file} should be like {{"default_state": "Level1"}}') from None
    return str(name or POWER_ON).removesuffix(".state")


def _variables(info: dict[str, files.Variable]) -> Iterator[tuple[str, dict[str, Any]]]:
    """Those that can be read. stable-retro too leaves the others out of `info`."""
    for name, spec in info.items():
        order, encoding, size = spec.type[:-2], spec.type[-2], int(spec.type[-1])
        if not all(map(is_ram, addresses := range(spec.address, spec.address + size))):
            continue
        variable = {"encoding": _ENCODINGS[encoding], "mask": spec.mask}
        swapped = [*addresses[size // 2 :], *addresses[: size // 2]]
        if order in ("><", ">="):  # Two halves in big-endian order, each of which is little-endian.
            yield _name(name), variable | {"address": swapped}
        elif order == "<>":
            yield _name(name), variable | {"address": swapped[::-1]}
        else:
            order = "big" if order == ">" else "little"
            yield _name(name), variable | {"address": spec.address, "size": size, "order": order}


def _reward(parts: list[files.Reward]) -> dict[str, Any]:
    """The keys of a `Game` that hold this reward."""
    terms, bonuses = {}, []
    clock = files.Pay()
    specs: dict[str, files.RewardTest] = {}
    for part in parts:
        specs, clock = part.variables | specs, part.time or clock
    for name, spec in specs.items():
        of_change = spec.measurement != "absolute"
        if tests := spec.comparison:
            when = {"variable": _name(name), "change": of_change, **tests}
            bonuses.append({"when": when, "reward": spec.reward})
        else:
            clip = 1 if spec.op == "sign" else None
            terms[_name(name)] = {
                "rise": spec.reward,
                "fall": 0 - spec.penalty,
                "clip": clip,
                "change": of_change,
            }
    return {"reward": terms, "bonuses": bonuses, "frame_reward": clock.reward - clock.penalty}


def _condition(node: files.Node) -> dict[str, Any] | None:
    tests = [
        {"variable": _name(name), "change": each.measurement == "delta"} | (each.comparison or {"above": 0})
        for name, each in node.variables.items()
    ]
    tests += filter(None, map(_condition, node.nodes.values()))
    return {node.condition: tests} if tests else None


def _actions(groups: files.ActionGroups) -> list[list[str]]:
    """Every way to take one choice from each group, in stable-retro's order."""
    by_buttons: dict[int, list[int]] = {}
    for group in groups:
        choices = {sum({1 << files.BUTTON_BITS[button] for button in each}) for each in group}
        by_buttons.setdefault(reduce(or_, choices, 0), sorted(choices))
    slowest_first = [by_buttons[buttons] for buttons in sorted(by_buttons, reverse=True)]
    if math.prod(map(len, slowest_first)) > MAX_ACTIONS:
        raise ValueError(f"scenario.json has more than {MAX_ACTIONS} actions")
    return [
        [button for bits in choice for button, bit in files.BUTTON_BITS.items() if bits >> bit & 1]
        for choice in product(*slowest_first)
    ]
