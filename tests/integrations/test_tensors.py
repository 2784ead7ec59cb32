from contextlib import closing

import numpy as np
import pytest

from simdeck import ConfigError, make, make_vec
from tests.experiments.training.envs import config_of

pytestmark = pytest.mark.train


@pytest.fixture
def torch():
    import torch

    return torch


@pytest.fixture
def to_torch():
    from simdeck.integrations.tensors import to_torch

    return to_torch


@pytest.mark.parametrize(("build", "action"), [(make, 1), (make_vec, [1, 0])])
def test_tensors_hold_what_the_arrays_did(torch, to_torch, build, action):
    config = config_of(sees="both")
    with closing(build(config)) as plain, closing(to_torch(build(config))) as env:
        plain.reset(seed=0), env.reset(seed=0)
        expected, found = plain.step(np.array(action)), env.step(torch.tensor(action))
    for name, array in expected[0].items():
        np.testing.assert_array_equal(found[0][name].numpy(), array, strict=True)
    np.testing.assert_array_equal(found[1], expected[1])


def test_a_kept_tensor_is_not_overwritten_by_later_steps(torch, to_torch):
    config = {"env": {"type": "tests.toys:Counter"}, "vector": {"num_envs": 2, "workers": 1}}
    with closing(to_torch(make_vec(config))) as envs:
        envs.reset()
        kept = [envs.step(torch.zeros(2, dtype=torch.long)) for _ in range(11)]
    assert [int(step[0].max()) for step in kept] == list(range(1, 12))
    assert [each.dtype for each in kept[0][:4]] == [torch.uint8, torch.float32, torch.bool, torch.bool]


def test_each_agent_gets_tensors_and_actions_may_carry_gradients(torch, to_torch):
    with closing(to_torch(make(config_of("cue_team", other_does="box")))) as env:
        env.reset(seed=0)
        observations = env.step({"short": torch.tensor(0), "long": torch.zeros(2, requires_grad=True)})[0]
    assert [torch.is_tensor(each) for each in observations.values()] == [True, True]


def test_a_missing_device_is_refused(to_torch):
    with make(config_of()) as env, pytest.raises(ConfigError, match="cannot use the device cuda:99"):
        to_torch(env, "cuda:99")
