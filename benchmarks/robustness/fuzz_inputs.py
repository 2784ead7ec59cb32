"""Feeds the native engines options at their edges, and damaged scenes, hazards and battles.

    NUMBA_BOUNDSCHECK=1 python -m benchmarks.robustness.fuzz_inputs [COUNT [NAME...]]

A case changes up to three values of a sound config or scene. It must be refused with a `ConfigError`, or play
with finite rewards and observations inside their space, within the limits below. It prints every other case.
"""

import copy
import faulthandler
import itertools
import logging
import math
import os
import pickle
import random
import resource
import sys
import tempfile
import time
import traceback
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

import simdeck
from benchmarks.random_steps import vector_steps
from simdeck.registry import ENV_REGISTRY
from tests.envs.metadrive.scenes import busy_scene

MEMORY_BYTES, SLOW_S, HANG_S, STEPS = 6 * 2**30, 20, 600, 40
HAZARDS = [
    {"kind": "cut_in", "at_m": 20, "trigger": {"distance_m": 15}},
    {"kind": "crossing_pedestrian", "at_m": 25, "trigger": {"time_s": 5}},
    {"kind": "loss_of_control", "at_m": 1},
]
BATTLE = {
    "allies": [{"unit": "stalker", "count": 2, "at": [3, 3]}, {"unit": "medivac", "at": [3, 4]}],
    "enemies": [{"unit": "baneling", "count": 4, "at": [6, 4]}],
    "limit": 30,
    "ground": "##########\n" + "#........#\n" * 6 + "##########\n",
}
ON_ROUTES = {"routes": "random", "default_vehicles": 4, "default_pedestrians": 3}
SENSORS = {"birds_eye": {"type": "birds_eye"}, "state": {"type": "state"}, "imu": {"type": "imu"}}
# For each target, a sound env, and the only option that is changed, if not any.
TARGETS = {
    "metadrive": ({"type": "metadrive", "hazards": "random"}, None),
    "metadrive_multi": ({"type": "metadrive_multi", "num_agents": 6}, None),
    "metadrive_scenario": ({"type": "metadrive_scenario", "reactive_traffic": True}, None),
    "md_macro": ({"type": "md_macro", "hazards": "random"}, None),
    "drive_metadrive": ({"type": "drive_metadrive", "hazards": "random"}, None),
    "drive_carla": ({"type": "drive_carla", "default_vehicles": 4, "hazards": "random"}, None),
    "carla_multi": ({"type": "carla_multi", "sensors": SENSORS, **ON_ROUTES}, None),
    "smac": ({"type": "smac", "map": "MMM"}, None),
    "smacv2": ({"type": "smacv2", "map": "10gen_zerg"}, None),
    "hazards on metadrive": ({"type": "metadrive", "hazards": HAZARDS}, "hazards"),
    "hazards in a town": ({"type": "drive_carla", "hazards": HAZARDS}, "hazards"),
    "battles": ({"type": "smac", "battle": BATTLE}, "battle"),
}
_OF_OTHER_ENGINES = ("engine", "server", "render_mode")
_NUMBERS = (0, 1, -1, 2, 1e-9, 1e4, 1e30, math.inf, math.nan)
_STRAY = (None, "", "x", [], {}, [[]], True, 2**70, *_NUMBERS)


def at_an_edge(value, schema: dict, definitions: dict, chance: random.Random):
    """A value like this one, with one part of it at a limit of its JSON schema."""
    while "$ref" in schema or "anyOf" in schema or "oneOf" in schema:
        others = schema.get("anyOf") or schema.get("oneOf")
        schema = chance.choice(others) if others else definitions[schema["$ref"].rpartition("/")[2]]
    if chance.random() < 0.03:
        return chance.choice(_STRAY)
    if "enum" in schema or "const" in schema:
        return chance.choice(schema.get("enum") or [schema["const"]])
    if schema.get("type") == "object":
        value, parts = dict(value) if isinstance(value, dict) else {}, schema.get("properties", {})
        if isinstance(any_part := schema.get("additionalProperties"), dict):
            parts = dict.fromkeys(value or ["one"], any_part)
        for key in chance.sample(sorted(parts), bool(parts)):
            value[key] = at_an_edge(value.get(key), parts[key], definitions, chance)
        return value
    if schema.get("type") == "array":
        items = list(value) if isinstance(value, list) and value else [1] * schema.get("minItems", 1)
        for at in chance.sample(range(len(items)), bool(items)):
            parts = schema.get("prefixItems") or [schema.get("items", {})]
            items[at] = at_an_edge(items[at], parts[at % len(parts)], definitions, chance)
        return items * chance.choice([1, 1, 1, schema.get("maxItems", 0) // max(len(items), 1)])
    if schema.get("type") in ("number", "integer"):
        least = 1 if schema["type"] == "integer" else 1e-9
        low = schema.get("minimum", schema.get("exclusiveMinimum", -1e6) + least)
        high = schema.get("maximum", schema.get("exclusiveMaximum", 1e6) - least)
        return chance.choice([low, high, low + least])
    if schema.get("type") == "string" and isinstance(value, str) and value:
        at = chance.randrange(len(value))
        return value[:at] + chance.choice(["", "#", ".", "\n", value * 50]) + value[at + 1 :]
    return chance.random() < 0.5 if schema.get("type") == "boolean" else None


def damaged(value, chance: random.Random):
    """A copy of a scene or of its part, with one value lost, cut short or replaced."""
    if isinstance(value, dict) and value and chance.random() < 0.97:
        key = chance.choices(list(value), [1 + 5 * isinstance(each, dict) for each in value.values()])[0]
        kept = {name: each for name, each in value.items() if name != key}
        return kept if chance.random() < 0.03 else value | {key: damaged(value[key], chance)}
    if isinstance(value, np.ndarray) and value.ndim and value.size and chance.random() < 0.9:
        changed, first = value.astype(float), chance.randrange(value.size)
        changed.flat[first : first + chance.choice([1, 9, 900])] = chance.choice(_NUMBERS)
        return chance.choice([changed] * 6 + [value[: chance.randrange(3)], value[[0] * len(value)], value.T])
    return chance.choice(_STRAY)


def changed_options(name: str, scenes: Path, chance: random.Random) -> Iterator[dict]:
    sound, only = TARGETS[name]
    sound = sound | {"engine": "native"} | ({"data_directory": str(scenes)} if "scenario" in name else {})
    schema = ENV_REGISTRY.record(sound["type"]).options.model_json_schema()
    keys = [only] if only else sorted(set(schema["properties"]) - set(_OF_OTHER_ENGINES))
    yield sound
    while True:
        env = copy.deepcopy(sound)
        for key in chance.choices(keys, k=chance.randint(1, 3)):
            env[key] = at_an_edge(env.get(key), schema["properties"][key], schema.get("$defs", {}), chance)
        yield env


def changed_scenes(folder: Path, chance: random.Random) -> Iterator[dict]:
    for number in itertools.count():
        scene = busy_scene()
        for _ in range(chance.randint(1, 3) if number else 0):
            scene = damaged(scene, chance)
        (own := folder / str(number)).mkdir()
        (own / "sd_scene.pkl").write_bytes(pickle.dumps(scene))
        yield TARGETS["metadrive_scenario"][0] | {"engine": "native", "data_directory": str(own)}


def play(env: dict) -> None:
    with simdeck.make_vec({"env": env, "vector": {"num_envs": 2, "executor": "serial"}}) as envs:
        step = vector_steps(envs, 2)
        for _ in range(STEPS):
            step()  # A vector env refuses numbers that are not finite.
            assert envs.observation_space.contains(step.observations), "an observation is outside its space"


def try_cases(cases: Iterator[dict], count: int, report: Callable[[str], None]) -> Counter:
    play(next(cases))  # This compiles the kernels.
    outcomes = Counter()
    for env in itertools.islice(cases, count):
        faulthandler.dump_traceback_later(HANG_S, exit=True)
        start, outcome = time.process_time(), "played"
        try:
            play(env)
        except simdeck.ConfigError:
            outcome = "refused"
        except Exception as error:
            place = traceback.extract_tb(error.__traceback__)[-1]
            outcome = "FAILED"
            report(f"{error!r:.200} at {Path(place.filename).name}:{place.lineno}")
        if (seconds := time.process_time() - start) > SLOW_S:
            outcome = "SLOW"
        if outcome.isupper():
            report(f"  {outcome} after {seconds:.0f} s: {env}"[:900])
        outcomes[outcome] += 1
    faulthandler.cancel_dump_traceback_later()
    return outcomes


def main(count: str = "300", *names: str) -> int:
    if os.environ.get("NUMBA_BOUNDSCHECK") != "1":
        sys.exit("set NUMBA_BOUNDSCHECK=1")
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY_BYTES, MEMORY_BYTES))
    logging.disable(logging.WARNING)
    faulthandler.enable()
    total = Counter()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["SIMDECK_CACHE_DIR"] = str(Path(scratch, "cache"))  # For the converted scenes.
        (sound := Path(scratch, "sound")).mkdir()
        (sound / "sd_scene.pkl").write_bytes(pickle.dumps(busy_scene()))
        for name in names or (*TARGETS, "scenes"):
            chance = random.Random(0)
            is_scenes = name == "scenes"
            cases = (
                changed_scenes(Path(scratch), chance) if is_scenes else changed_options(name, sound, chance)
            )
            outcomes = try_cases(cases, int(count), lambda line: print(line, flush=True))
            print(f"{name}: {dict(outcomes)}", flush=True)
            total += outcomes
    return int(bool(total["FAILED"] or total["SLOW"]))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
