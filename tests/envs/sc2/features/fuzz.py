"""`python -m tests.envs.sc2.features.fuzz COUNT` feeds damaged observations to the kernels.

It needs NUMBA_BOUNDSCHECK=1.
"""

import json
import random
import sys
import warnings
from collections import Counter

import numpy as np
from google.protobuf.message import DecodeError
from s2clientprotocol import sc2api_pb2 as pb

from simdeck import ConfigError
from simdeck.envs.sc2 import Features, MalformedObservationError, UnknownIdWarning
from simdeck.envs.sc2.features import entities, wire
from tests.envs.sc2.features import plain
from tests.envs.sc2.features.samples import assert_same, frame, game_info, random_frame, unit
from tests.envs.sc2.features.scrambling import delimited, scrambled, varint


def damaged(rng, data):
    """Cuts and edits inside a message whose outer lengths may then be made right again."""
    data = bytearray(data)
    for _ in range(rng.choice([1, 1, 1, 2, 8])):
        at = rng.randrange(len(data) + 1)
        edit = rng.randrange(8)
        if edit == 0:
            del data[at:]
        elif edit == 1:
            del data[at : at + rng.randint(1, 9)]
        elif edit == 2:
            data[at:at] = rng.randbytes(rng.randint(1, 9))
        elif edit == 3:
            huge = varint(rng.choice([2**31 - 1, 2**31, 2**32, 2**63 - 1, 2**63, -1, -at]))
            data[at : at + len(huge)] = huge
        elif at < len(data):
            data[at] = rng.choice([data[at] ^ 1 << rng.randrange(8), rng.randrange(256), 0, 0x80, 0xFF])
    return bytes(data)


def bounds_are_checked():
    """Too few words for a row must raise, and so must a record that is too short, in an inner function."""
    space, decoded = wire._WORKSPACE, wire.decode(frame(unit()))
    bits, lookup = np.zeros(1, entities.ENTITY_BITS), entities._LOOKUP.record
    calls = [
        (
            wire._scan,
            decoded.data,
            wire._PLAN.steps,
            wire._PLAN.enums,
            space.storage,
            space.words[:3],
            space.stack,
        ),
        (
            entities._fill_scalars,
            np.zeros(1, entities.SCALARS),
            bits,
            513,
            decoded.frame,
            decoded.upgrades,
            lookup,
        ),
    ]
    for kernel, *arguments in calls:
        try:
            kernel(*arguments)
        except IndexError:
            continue
        return False
    return True


def outcome(features, info, data, compare):
    try:
        message = pb.ResponseObservation.FromString(data)
    except DecodeError:
        message = None
    try:
        result = features.transform_obs(data, padding_spatial=True, opponent_obs=data)
    except (MalformedObservationError, ConfigError) as error:
        refused_as_corrupt = "corrupt" in str(error)
    else:
        if message is not None and compare:
            assert_same(result, plain.transform(info, message, message))
            return "compared"
        return "result"
    assert not (refused_as_corrupt and message is not None), f"protobuf reads {data.hex()}"
    return "refused"


def main(count):
    assert bounds_are_checked()
    warnings.simplefilter("ignore", UnknownIdWarning)
    rng, info = random.Random(0), game_info()
    features = Features(info, frame(), {"feature": {"unknown_ids": "zero"}})
    frames = [random_frame(rng, units) for units in [0, 1, 2, 3, 5, 8] * 10 + [600]]
    whole = [encoded for each in frames for encoded in (each.SerializeToString(), scrambled(rng, each))]
    raw = [scrambled(rng, each.observation.raw_data) for each in frames]
    outcomes = Counter()
    for turn in range(count):
        if turn % 2:
            data = damaged(rng, rng.choice(whole))
        else:
            data = delimited(3, delimited(5, damaged(rng, rng.choice(raw))))
        outcomes[outcome(features, info, data, compare=turn % 5 == 0 and len(data) < 9000)] += 1
    sys.stdout.write(json.dumps(outcomes))


if __name__ == "__main__":
    main(int(sys.argv[1]))
