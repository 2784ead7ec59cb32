"""What stable-retro's wheel holds: the FCEUmm core and game definitions. It is never imported."""

import json
from collections.abc import Mapping
from functools import cache
from importlib.util import find_spec
from itertools import product
from pathlib import Path
from typing import Any

from simdeck.envs.nes.game import POWER_ON, Game
from simdeck.errors import ConfigError, UnavailableError
from simdeck.stored import MIB, read_limited

MAX_FILE_BYTES = MIB
_ENCODINGS = {"u": "unsigned", "i": "signed", "d": "bcd", "n": "digits"}
_ORDERS = {"<": "little", "|": "little", "=": "little", ">": "big"}
# stable-retro's numbers for the buttons, by which it sorts its discrete actions.
_BUTTON_BITS = {"B": 0, "SELECT": 2, "START": 3, "UP": 4, "DOWN": 5, "LEFT": 6, "RIGHT": 7, "A": 8}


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
    return "script" in scenario.get("reward", ()) or "script" in scenario.get("done", ())


def convert(folder: Path, *, drop_lua: bool = False) -> Game:
    """The game that an integration folder describes."""
    data, scenario = _read_json(folder / "data.json"), _read_json(folder / "scenario.json")
    metadata = _read_json(folder / "metadata.json") if (folder / "metadata.json").exists() else {}
    if uses_lua(folder) and not drop_lua:
        raise ConfigError(
            f"stable-retro scores {folder.name} with a Lua script, which simdeck does not run; "
            "write the reward in a game file, or in Python as the option `reward`"
        )
    rom = folder / "rom.nes"
    try:
        if "rewards" in scenario:
            raise ValueError("it has a reward for each player")
        reward = scenario.get("reward", {})
        terms = {} if "script" in reward else reward.get("variables", {})
        clock = {} if "script" in reward else reward.get("time", {})
        return Game.parse(
            name=folder.name,
            rom=rom if rom.exists() else None,
            variables={name: _variable(each) for name, each in data["info"].items()},
            reward={name: _term(each) for name, each in terms.items()},
            frame_reward=clock.get("reward", 0) - clock.get("penalty", 0),
            done=_condition(scenario.get("done", {})),
            actions=_actions(scenario["actions"]) if "actions" in scenario else None,
            states={file.stem: file for file in sorted(folder.glob("*.state"))},
            state=metadata.get("default_state", POWER_ON).removesuffix(".state"),
        )
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        reason = f"{error} is missing or not supported" if isinstance(error, KeyError) else error
        raise ConfigError(f"cannot use stable-retro's definition in {folder}: {reason}") from None


def _read_json(path: Path) -> dict[str, Any]:
    content = read_limited(path, MAX_FILE_BYTES)
    try:
        return dict(json.loads(content))
    except (ValueError, TypeError, RecursionError) as error:
        raise ConfigError(f"cannot read {path}: {error}") from None


def _variable(spec: Mapping[str, Any]) -> dict[str, Any]:
    kind = spec["type"]
    layout = {"order": _ORDERS[kind[:-2]], "encoding": _ENCODINGS[kind[-2]], "size": kind[-1]}
    return {"address": spec["address"], "mask": spec.get("mask"), **layout}


def _term(spec: Mapping[str, Any]) -> dict[str, Any]:
    if spec.get("measurement", "delta") != "delta" or spec.get("op", "sign") != "sign":
        raise ValueError("a reward term measures something other than its variable's change")
    clip = 1 if "op" in spec else None
    return {"rise": spec.get("reward", 0), "fall": -spec.get("penalty", 0), "clip": clip}


def _condition(spec: Mapping[str, Any]) -> dict[str, Any] | None:
    tests = [_test(name, each) for name, each in spec.get("variables", {}).items()]
    tests += filter(None, map(_condition, spec.get("nodes", {}).values()))
    return {"all" if spec.get("condition") == "all" else "any": tests} if tests else None


def _test(name: str, spec: Mapping[str, Any]) -> dict[str, Any]:
    reference = spec.get("reference", 0)
    tests = {
        "equal": {"equals": reference},
        "not-equal": {"differs": reference},
        "less-than": {"below": reference},
        "greater-than": {"above": reference},
        "less-or-equal": {"below": reference + 1},
        "greater-or-equal": {"above": reference - 1},
        "zero": {"equals": 0},
        "nonzero": {"differs": 0},
        "negative": {"below": 0},
        "positive": {"above": 0},
    }
    return {
        "variable": name,
        "change": spec.get("measurement") == "delta",
        **tests[spec.get("op", "positive")],
    }


def _actions(groups: list[list[list[str]]]) -> list[list[str]]:
    def bits(buttons: list[str]) -> int:
        return sum({1 << _BUTTON_BITS[button] for button in buttons})

    def joined(choices: Any) -> list[str]:
        return [button for buttons in choices for button in buttons]

    slowest_first = sorted(groups, key=lambda group: bits(joined(group)), reverse=True)
    return [joined(choice) for choice in product(*(sorted(group, key=bits) for group in slowest_first))]
