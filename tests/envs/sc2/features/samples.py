"""Observations made by hand or at random, and helpers for comparing features."""

import gzip
import math

import numpy as np
import pytest
from s2clientprotocol import sc2api_pb2 as pb

from simdeck.envs.sc2.features import tables
from simdeck.envs.sc2.features.schema import MINIMAP_LAYERS

COMMAND_CENTER, MARINE, ZERGLING = 18, 48, 105
ALLOW_UNKNOWN_IDS = pytest.mark.filterwarnings("ignore:StarCraft II .* is not in DI-star's tables")


def read(path):
    return gzip.decompress(path.read_bytes())


def game_info(width=160, height=152, races=(1, 2), starts=((140.5, 20.5),), name="Flats LE"):
    return pb.ResponseGameInfo(
        map_name=name,
        player_info=[
            {"player_id": player, "type": pb.Participant, "race_requested": race}
            for player, race in enumerate(races, start=1)
        ],
        start_raw={
            "map_size": {"x": width, "y": height},
            "start_locations": [{"x": x, "y": y} for x, y in starts],
        },
    )


def unit(unit_type=MARINE, x=20.5, y=130.5, **fields):
    return {"unit_type": unit_type, "pos": {"x": x, "y": y}, "alliance": 1, **fields}


def frame(*units, player=1, loop=0, **raw):
    tagged = [{"tag": 2**32 + index, **each} for index, each in enumerate(units)]
    observation = {
        "game_loop": loop,
        "player_common": {"player_id": player},
        "raw_data": {"units": tagged, **raw},
    }
    return pb.ResponseObservation(observation=observation)


def set_layer(observation, name, pixels, bits=8):
    layer = getattr(observation.observation.feature_layer_data.minimap_renders, name)
    layer.size.y, layer.size.x = pixels.shape
    layer.bits_per_pixel = bits
    layer.data = (np.packbits(pixels) if bits == 1 else pixels.astype(np.uint8)).tobytes()


def flat(nested, prefix=""):
    if not isinstance(nested, dict):
        return {prefix[:-1]: nested}
    return {
        key: leaf for name, part in nested.items() for key, leaf in flat(part, f"{prefix}{name}/").items()
    }


def assert_same(ours, expected):
    """Bit for bit, but for the logarithms, whose last bit depends on the library."""
    ours, expected = flat(ours), flat(expected)
    assert ours.keys() == expected.keys()
    for key in ours:
        got, wanted = np.asarray(ours[key]), np.asarray(expected[key])
        assert (got.dtype, got.shape) == (wanted.dtype, wanted.shape), key
        if got.tobytes() != wanted.tobytes():
            np.testing.assert_allclose(got, wanted, rtol=2e-7 if "statistics" in key else 0, err_msg=key)


def random_frame(rng, units):
    """An observation with every field that is read, now and then unset, unknown or extreme."""

    def one_of(known):
        return rng.choice(list(known)) if rng.random() < 0.95 else rng.choice([1996, 4132, 70_000, 2**32 - 1])

    def amount(scale=500):
        extremes = [0, -1.5, 1e-7, 3e-5, 255.9, 256, 65_519, 1e6, math.inf, -math.inf, math.nan]
        return rng.uniform(0, scale) if rng.random() < 0.9 else rng.choice(extremes)

    def count():
        return rng.choice([0, 1, 3, 8, 9, 255, 300, 1800, 2251, 70_000, -1, 2**31 - 1])

    def some(**fields):
        return {name: value for name, value in fields.items() if rng.random() < 0.85}

    def several(make, most):
        return [make() for _ in range(rng.randrange(most + 1) if rng.random() < 0.4 else 0)]

    def tag():
        return rng.choice([0, 2**32, 2**64 - 2**12]) + rng.randrange(2 * units + 1)

    def body():
        vitals = {name + end: amount() for name in ("health", "shield", "energy") for end in ("", "_max")}
        return some(tag=tag(), unit_type=one_of(rng.choice([tables.UNIT_TYPES, tables.ADDONS])), **vitals)

    def point():
        return some(x=amount(170), y=amount(160))

    def random_unit():
        counts = "mineral_contents vespene_contents cargo_space_taken cargo_space_max assigned_harvesters"
        levels = [f"{kind}_upgrade_level" for kind in ("attack", "armor", "shield")]
        return body() | some(
            **{name: count() for name in counts.split() + levels},
            **{f"is_{name}": rng.random() < 0.5 for name in ("blip", "powered", "active", "hallucination")},
            alliance=rng.randint(1, 4),
            display_type=rng.randint(1, 4),
            cloak=rng.randint(0, 4),
            pos=point(),
            facing=amount(),
            build_progress=amount(1),
            weapon_cooldown=amount(50),
            add_on_tag=tag(),
            buff_ids=several(lambda: one_of(tables.BUFFS), 4),
            orders=several(lambda: some(ability_id=one_of(tables.ORDER_INDEX), progress=amount(1)), 6),
            passengers=several(body, 2),
        )

    def effect():
        points = several(point, 4 if units < 20 else 120)
        return some(effect_id=rng.randrange(15), owner=rng.randint(1, 2), pos=points)

    def killed():
        return some(**{name: amount() for name in ("none", "army", "economy", "technology", "upgrade")})

    common = {field.name: abs(count()) for field in pb.PlayerCommon.DESCRIPTOR.fields}
    observation = pb.ResponseObservation(
        action_errors=several(lambda: some(result=rng.randint(1, 200), unit_tag=tag()), 3),
        observation={
            "game_loop": rng.randrange(2**32),
            "player_common": some(**common | {"player_id": rng.randint(1, 2)}),
            "score": some(score_details=some(killed_minerals=killed(), killed_vespene=killed())),
            "raw_data": {
                "units": [random_unit() for _ in range(units)],
                "effects": several(effect, 12),
                "player": some(upgrade_ids=several(lambda: one_of(tables.UPGRADES), 30)),
            },
        },
    )
    shape = (
        (rng.randint(1, 9), rng.randint(1, 11))
        if units < 20
        else (rng.randint(90, 152), rng.randint(90, 160))
    )
    for name in rng.sample(MINIMAP_LAYERS, rng.randint(0, 7)):
        bits = rng.choice([1, 8])
        pixels = np.frombuffer(rng.randbytes(math.prod(shape)), np.uint8).reshape(shape)
        set_layer(observation, name, pixels % 2 if bits == 1 or name == "player_relative" else pixels, bits)
    return observation
