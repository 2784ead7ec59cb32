"""What stable-retro's wheel holds: the FCEUmm core and game definitions. It is never imported."""

import json
import math
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache, reduce
from importlib.util import find_spec
from itertools import product
from operator import or_
from pathlib import Path
from typing import Any

from simdeck.envs.nes.game import POWER_ON, RESERVED_NAMES, Game, is_ram
from simdeck.errors import ConfigError, UnavailableError
from simdeck.stored import MIB, read_limited

MAX_FILE_BYTES = MIB
MAX_ACTIONS = 4096
_ENCODINGS = {"u": "unsigned", "i": "signed", "d": "bcd", "n": "digits"}
# stable-retro's numbers for the buttons, by which it sorts its discrete actions.
_BUTTON_BITS = {"B": 0, "SELECT": 2, "START": 3, "UP": 4, "DOWN": 5, "LEFT": 6, "RIGHT": 7, "A": 8}
_NO_BUTTON_BIT = 9


def _package_folder() -> Path | None:
    spec = find_spec("stable_retro")
    return Path(spec.origin).parent if spec and spec.origin else None


def bundled_core() -> Path:
    """The FCEUmm library in stable-retro's wheel."""
    folder = _package_folder()
    for core in folder.glob("cores/fceumm_libretro.*") if folder else ():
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
    scenario = _read_json(folder / "scenario.json")
    return any("script" in part for part in (*_rewards(scenario), _section(scenario, "done")))


def convert(folder: Path, *, drop_lua: bool = False) -> Game:
    """The game that an integration folder describes. As in stable-retro, any of its files may be missing."""
    if not any(folder.glob("*.json")) and not (folder / "rom.nes").exists():
        raise ConfigError(f"{folder} is no integration folder: it has neither rom.nes nor data.json")
    data, scenario = _read_json(folder / "data.json"), _read_json(folder / "scenario.json")
    if uses_lua(folder) and not drop_lua:
        raise ConfigError(
            f"stable-retro scores {folder.name} with a Lua script, which simdeck does not run; "
            "write the reward in a game file, or in Python as the option `reward`"
        )
    rom = folder / "rom.nes"
    try:
        return Game.parse(
            name=folder.name,
            rom=rom if rom.exists() else None,
            variables=dict(_variables(data)),
            **_reward([] if any("script" in each for each in _rewards(scenario)) else _rewards(scenario)),
            done=_condition(_section(scenario, "done")),
            actions=_actions(scenario["actions"]) if "actions" in scenario else None,
            states={file.stem: file for file in sorted(folder.glob("*.state"))},
            state=_default_state(folder),
        )
    except (ValueError, KeyError, TypeError, AttributeError, OverflowError, RecursionError) as error:
        reason = f"{error} is missing" if isinstance(error, KeyError) else error
        raise ConfigError(f"cannot use stable-retro's definition in {folder}: {reason}") from None


def _read_json(path: Path) -> dict[str, Any]:
    content = read_limited(path, MAX_FILE_BYTES) if path.exists() else b"{}"
    try:
        # stable-retro reads the first value, and not what follows it.
        return dict(json.JSONDecoder().raw_decode(content.decode("utf-8-sig").lstrip())[0] or {})
    except (ValueError, TypeError, RecursionError) as error:
        raise ConfigError(f"cannot read {path}: {error}") from None


def _section(spec: Mapping[str, Any], key: str) -> dict[str, Any]:
    return spec[key] if isinstance(spec.get(key), dict) else {}


def _number(spec: Mapping[str, Any], key: str) -> float:
    """stable-retro takes anything but a number for 0."""
    return spec[key] if isinstance(spec.get(key), int | float) else 0


def _name(name: str) -> str:
    return f"{name}_" if name in RESERVED_NAMES else name


def _default_state(folder: Path) -> str:
    metadata = {}
    with suppress(ConfigError):  # As stable-retro does.
        metadata = _read_json(folder / "metadata.json")
    name = (metadata.get("default_player_state") or [metadata.get("default_state")])[0]
    return str(name or POWER_ON).removesuffix(".state")


def _variables(data: Mapping[str, Any]) -> Iterator[tuple[str, dict[str, Any]]]:
    """Those that can be read. stable-retro too leaves the others out of `info`."""
    for name, spec in _section(data, "info").items():
        first, kind = int(spec["address"]), re.fullmatch(r"(.+)(.)([1-8])", spec["type"])
        if kind is None or not all(map(is_ram, addresses := range(first, first + int(kind[3])))):
            continue
        variable = {"encoding": _ENCODINGS.get(kind[2], "unsigned"), "mask": spec.get("mask")}
        half = len(addresses) // 2
        if kind[1] in ("><", ">="):  # Two halves in big-endian order, each of which is little-endian.
            yield _name(name), variable | {"address": [*addresses[half:], *addresses[:half]]}
        elif kind[1] == "<>":
            yield _name(name), variable | {"address": [*addresses[half:], *addresses[:half]][::-1]}
        else:
            order = "big" if kind[1].startswith(">") else "little"
            yield _name(name), variable | {"address": first, "size": len(addresses), "order": order}


def _rewards(scenario: Mapping[str, Any]) -> list[dict[str, Any]]:
    """The parts of the first player's reward, which is the one that stable-retro's env returns."""
    each_players = scenario.get("rewards")
    first = each_players[:1] if isinstance(each_players, list) else []
    return [each for each in (scenario.get("reward"), *first) if isinstance(each, dict)]


def _reward(parts: list[dict[str, Any]]) -> dict[str, Any]:
    """The keys of a `Game` that hold this reward."""
    terms, bonuses = {}, []
    clock: dict[str, Any] = {}
    specs: dict[str, Any] = {}
    for part in parts:
        specs, clock = _section(part, "variables") | specs, _section(part, "time") or clock
    for name, spec in specs.items():
        of_change = spec.get("measurement") != "absolute"
        if tests := _comparison(spec):
            when = {"variable": _name(name), "change": of_change, **tests}
            bonuses.append({"when": when, "reward": _number(spec, "reward")})
        else:
            weights = {"rise": _number(spec, "reward"), "fall": -_number(spec, "penalty")}
            terms[_name(name)] = weights | {
                "clip": 1 if spec.get("op") == "sign" else None,
                "change": of_change,
            }
    frame_reward = _number(clock, "reward") - _number(clock, "penalty")
    return {"reward": terms, "bonuses": bonuses, "frame_reward": frame_reward}


def _condition(spec: Mapping[str, Any]) -> dict[str, Any] | None:
    tests = [
        {"variable": _name(name), "change": each.get("measurement") == "delta"}
        | (_comparison(each) or {"above": 0})
        for name, each in _section(spec, "variables").items()
    ]
    tests += filter(None, map(_condition, _section(spec, "nodes").values()))
    return {"all" if spec.get("condition") == "all" else "any": tests} if tests else None


def _comparison(spec: Mapping[str, Any]) -> dict[str, int] | None:
    """The `op` as the tests of a `Condition`, or None if it compares nothing."""
    reference = int(_number(spec, "reference"))
    return {
        "equal": {"equals": reference},
        "negative-equal": {"equals": -reference},
        "not-equal": {"differs": reference},
        "less-than": {"below": reference},
        "greater-than": {"above": reference},
        "less-or-equal": {"below": reference + 1},
        "greater-or-equal": {"above": reference - 1},
        "zero": {"equals": 0},
        "nonzero": {"differs": 0},
        "negative": {"below": 0},
        "positive": {"above": 0},
    }.get(str(spec.get("op")))


def _actions(groups: list[list[list[str]]]) -> list[list[str]]:
    """Every way to take one choice from each group, in stable-retro's order."""
    by_buttons: dict[int, list[int]] = {}
    for group in groups:
        choices = {sum({1 << _BUTTON_BITS.get(button, _NO_BUTTON_BIT) for button in each}) for each in group}
        by_buttons.setdefault(reduce(or_, choices, 0), sorted(choices))
    slowest_first = [by_buttons[buttons] for buttons in sorted(by_buttons, reverse=True)]
    if math.prod(map(len, slowest_first)) > MAX_ACTIONS:
        raise ValueError(f"it has more than {MAX_ACTIONS} actions")
    return [
        [button for bits in choice for button, bit in _BUTTON_BITS.items() if bits >> bit & 1]
        for choice in product(*slowest_first)
    ]
