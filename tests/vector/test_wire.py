import pickletools
import socket

import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.vector import VectorEnv
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from simdeck.core.infos import DictInfos
from simdeck.workers import pickling
from simdeck.workers.executors.channel import Channel
from simdeck.workers.protocol import Failure
from tests.vector.envs import OBSERVATION_SPACES
from tests.vector.support import assert_same

NUMBERS = st.one_of(arrays.boolean_dtypes(), arrays.integer_dtypes(), arrays.floating_dtypes())


@given(arrays.arrays(NUMBERS, arrays.array_shapes(min_dims=0, min_side=0, max_side=3)), st.booleans())
def test_an_array_arrives_equal_and_writable(array, transposed):
    array = array.T if transposed else array
    arrived = pickling.loads(pickling.dumps(array))
    assert arrived.dtype.newbyteorder("=") == array.dtype.newbyteorder("=")
    np.testing.assert_array_equal(arrived, array)
    assert arrived.shape == array.shape
    assert arrived.flags.writeable


def test_nothing_names_numpys_private_modules():
    message = [np.arange(3.0), np.float32(0.1), np.bool_(True), np.uint64(2**63), np.random.default_rng(1)]
    names = [
        argument
        for _, argument, _ in pickletools.genops(pickling.dumps(message))
        if isinstance(argument, str)
    ]
    assert [name for name in names if name.startswith("numpy.")] == []
    arrived = pickling.loads(pickling.dumps(message))
    assert_same(arrived[:4], message[:4])
    assert arrived[4].random() == message[4].random()


@pytest.mark.parametrize(
    "space",
    [
        *(make() for make in OBSERVATION_SPACES.values()),
        spaces.Box(np.array([0, -np.inf]), np.array([1, np.inf]), dtype=np.float64),
        spaces.Box(-np.inf, np.inf, (2,), np.int32),
        spaces.Box(0, 1, (), np.float32),
        spaces.MultiDiscrete([2, 3], dtype=np.int8, start=[1, -1]),
        spaces.MultiBinary([2, 3]),
        spaces.Sequence(spaces.Discrete(2)),
    ],
    ids=lambda space: type(space).__name__,
)
def test_a_space_arrives_equal_and_samples_alike(space):
    arrived = pickling.loads(pickling.dumps(space))
    assert repr(arrived) == repr(space)
    assert arrived == space
    arrived.seed(0), space.seed(0)
    assert_same(arrived.sample(), space.sample())


def test_an_error_that_does_not_unpickle_keeps_its_words():
    class PickyError(Exception):
        pass

    error = pickling.loads(pickling.dumps(Failure(PickyError("out of fuel")))).error
    assert repr(error) == "RuntimeError('PickyError: out of fuel')"


@given(st.lists(st.sampled_from([0, 1, 1000, 65_523, 65_524, 200_000, 3_000_000]), min_size=1, max_size=5))
def test_messages_of_any_size_arrive_whole_and_in_order(sizes):
    left, right = socket.socketpair()
    with left, right:
        left.setblocking(False)
        sender, receiver = Channel(left), Channel(right)
        sent = [(np.random.default_rng(size).bytes(size), number, False) for number, size in enumerate(sizes)]
        for message in sent:
            sender.send(*message)
        arrived = []
        while len(arrived) < len(sent):
            arrived += [(bytes(payload), *rest) for payload, *rest in receiver.receive()]
            sender.flush()
    assert arrived == sent


LEAVES = {
    "whole": st.integers(-5, 5),
    "real": st.floats(-1, 1),
    "flag": st.booleans(),
    "numpy_flag": st.booleans().map(np.bool_),
    "narrow": st.integers(0, 9).map(np.uint8),
    "word": st.sampled_from(["a", "b"]),
    "list": st.lists(st.integers(), max_size=2),
    "array": arrays.arrays(np.int16, 2),
}
INFOS = st.fixed_dictionaries({}, optional={**LEAVES, "inner": st.fixed_dictionaries({}, optional=LEAVES)})


def batch_infos(infos):
    return DictInfos(infos).as_columns().for_gymnasium()


@given(st.lists(INFOS, min_size=1, max_size=4))
def test_infos_are_batched_as_gymnasium_batches_them(infos):
    peer, expected = VectorEnv(), {}
    peer.num_envs = len(infos)
    for env, info in enumerate(infos):
        expected = peer._add_info(expected, info, env)
    assert_same(batch_infos(infos), expected)


def test_infos_that_gymnasium_would_round_or_refuse_are_kept():
    batch = batch_infos([{"cost": 0, "seen": np.zeros(1)}, {"cost": 0.5, "seen": np.zeros(2)}])
    assert batch["cost"].tolist() == [0, 0.5]
    assert [len(each) for each in batch["seen"]] == [1, 2]
