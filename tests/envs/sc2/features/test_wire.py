import json
import os
import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from s2clientprotocol import sc2api_pb2 as pb

from simdeck.envs.sc2 import Features, MalformedObservationError
from tests.envs.sc2.features import plain
from tests.envs.sc2.features.samples import (
    ALLOW_UNKNOWN_IDS,
    assert_same,
    frame,
    game_info,
    random_frame,
    set_layer,
    unit,
)
from tests.envs.sc2.features.scrambling import (
    GROUP_END,
    GROUP_START,
    LENGTH,
    delimited,
    key,
    scrambled,
    varint,
)

pytestmark = ALLOW_UNKNOWN_IDS


@pytest.fixture(scope="module")
def features():
    return Features(game_info(), frame(), {"feature": {"unknown_ids": "zero"}})


def check_against_plain_decoder(features, seed, units):
    rng = random.Random(seed)
    own, opponent = (scrambled(rng, random_frame(rng, units)) for _ in range(2))
    expected = plain.transform(game_info(), *map(pb.ResponseObservation.FromString, (own, opponent)))
    assert_same(features.transform_obs(own, True, opponent), expected)


@given(seed=st.integers(0, 2**32), units=st.integers(0, 30))
@settings(max_examples=80)
def test_the_kernel_agrees_with_a_plain_decoder_however_the_message_is_written(features, seed, units):
    check_against_plain_decoder(features, seed, units)


@pytest.mark.parametrize("units", [380, 512, 513, 1100])
def test_the_kernel_agrees_with_a_plain_decoder_past_512_entities(features, units):
    check_against_plain_decoder(features, units, units)


def test_every_half_float_and_every_tie_between_two_rounds_as_in_numpy(features):
    halves = np.arange(0x7C00, dtype=np.uint16).view(np.float16).astype(np.float32)
    ties = (halves[:-1] + halves[1:]) / 2
    values = np.concatenate([halves, ties, np.nextafter(ties, 0), np.nextafter(ties, np.inf)])
    for chunk in np.array_split(values, len(values) // 500):
        observation = pb.ResponseObservation()
        for value in chunk.tolist():
            observation.observation.raw_data.units.add(build_progress=value)
        rounded = features.transform_obs(observation)["entity_info"]["build_progress"]
        assert rounded.tobytes() == chunk.astype(np.float16).tobytes()


@pytest.mark.parametrize("convert", [bytes, bytearray, memoryview, pb.ResponseObservation.FromString])
def test_a_message_and_any_buffer_of_its_bytes_give_the_same(features, convert):
    observation = random_frame(random.Random(1), 5)
    result = features.transform_obs(convert(observation.SerializeToString()), True)
    assert_same(result, plain.transform(game_info(), observation))


def test_results_are_writable_and_outlive_later_calls_and_their_source(features):
    first = frame(unit(health=5, health_max=10))
    set_layer(first, "creep", np.ones((4, 4)))
    source = bytearray(first.SerializeToString())
    result = features.transform_obs(source)
    source.clear()
    features.transform_obs(random_frame(random.Random(2), 40))
    assert result["entity_info"]["health_ratio"].tolist() == [0.5]
    assert result["spatial_info"]["creep"].sum() == 16
    for part in ("entity_info", "spatial_info", "scalar_info"):
        assert all(array.flags.writeable and array.flags.c_contiguous for array in result[part].values())


def test_threads_do_not_disturb_each_other(features):
    frames = [frame(*[unit(x=x)] * 300).SerializeToString() for x in range(4)]

    def positions(x):
        return {
            int(each) for _ in range(100) for each in features.transform_obs(frames[x])["entity_info"]["x"]
        }

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(positions, range(4))) == [{0}, {1}, {2}, {3}]


def test_every_truncation_is_refused(features):
    data = frame(unit(buff_ids=[5], orders=[{"ability_id": 23}])).SerializeToString()
    for length in range(len(data)):
        with pytest.raises(MalformedObservationError, match="not a ResponseObservation"):
            features.transform_obs(data[:length])


@pytest.mark.parametrize(
    "tail",
    [
        pytest.param(key(9, LENGTH) + varint(2**63 - 1), id="a length that overflows"),
        pytest.param(key(9, LENGTH) + varint(-11), id="a length that leads back"),
        pytest.param(key(9, 0) + b"\x80" * 10 + b"\x01", id="a varint of 11 bytes"),
        pytest.param(b"\x00\x00", id="field 0"),
        pytest.param(key(9, 7), id="wire type 7"),
        pytest.param(key(9, GROUP_START), id="an open group"),
        pytest.param(key(9, GROUP_END), id="a stray group end"),
        pytest.param(key(9, GROUP_START) + key(8, GROUP_END), id="the wrong group end"),
        pytest.param(key(9, GROUP_START) * 500 + key(9, GROUP_END) * 500, id="deep groups"),
        pytest.param(
            delimited(3, delimited(5, delimited(1, delimited(3, b"\x01\x80")))), id="a cut packed item"
        ),
    ],
)
def test_corrupt_bytes_are_refused_with_their_offset(features, tail):
    with pytest.raises(
        MalformedObservationError, match=r"the field at byte \d+ of \d+ is cut short or corrupt"
    ):
        features.transform_obs(frame().SerializeToString() + tail)


def test_the_response_around_an_observation_is_not_taken_for_one(features):
    response = pb.Response(observation=frame(unit()))
    with pytest.raises(MalformedObservationError, match="hold no observation"):
        features.transform_obs(response.SerializeToString())
    with pytest.raises(TypeError, match="not Response"):
        features.transform_obs(response)


def test_more_units_than_the_limit_are_refused(features):
    with pytest.raises(MalformedObservationError, match="65537 units; the limit is 65536"):
        features.transform_obs(delimited(3, delimited(5, delimited(2, b"") * 65_537)))


@pytest.mark.parametrize(
    "change", [{"data": b"\x00" * 15}, {"bits_per_pixel": 32}, {"size": {"x": -4, "y": -4}}]
)
def test_a_layer_that_contradicts_itself_is_refused_by_name(features, change):
    observation = frame()
    set_layer(observation, "alerts", np.ones((4, 4)))
    layer = observation.observation.feature_layer_data.minimap_renders.alerts
    layer.MergeFrom(type(layer)(**change))
    with pytest.raises(MalformedObservationError, match="layer alerts"):
        features.transform_obs(observation)


@pytest.mark.slow
def test_damaged_messages_give_a_result_or_the_clear_error_with_bounds_checks_on(tmp_path, pytestconfig):
    count = os.environ.get("SIMDECK_FUZZ_COUNT", "10000")
    finished = subprocess.run(
        [sys.executable, "-m", "tests.envs.sc2.features.fuzz", count],
        env=os.environ | {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": str(tmp_path)},
        cwd=pytestconfig.rootpath,
        capture_output=True,
        text=True,
        timeout=550,
    )
    assert finished.returncode == 0, finished.stderr
    outcomes = json.loads(finished.stdout)
    assert sum(outcomes.values()) == int(count)
    assert min(outcomes["refused"], outcomes["result"], outcomes["compared"]) > int(count) / 50
