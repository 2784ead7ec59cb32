import multiprocessing

import numpy as np
import pytest

from simdeck.envs.sc2 import fake_model_output, fake_step_data
from tests.envs.sc2.features.samples import flat


def test_step_data_has_di_stars_shapes():
    data = fake_step_data(batch_size=3, hidden_size=8, hidden_layer=2)
    assert data["spatial_info"]["creep"].shape == (3, 152, 160)
    assert data["spatial_info"]["effect_NukeDot"].shape == (3, 100)
    assert data["action_info"]["selected_units"].shape == (3, 64)
    assert [(h.shape, c.shape) for h, c in data["hidden_state"]] == [((3, 8), (3, 8))] * 2
    assert all(mask.all() for mask in data["action_mask"].values())
    assert set(fake_step_data(train=False)) == {"spatial_info", "scalar_info", "entity_info", "entity_num"}


def test_model_outputs_have_di_stars_shapes():
    output = fake_model_output(2, 8, 1)
    assert {name: logit.shape[1:] for name, logit in output["logit"].items()} == {
        "action_type": (327,),
        "delay": (128,),
        "queued": (2,),
        "selected_units": (64, 513),
        "target_unit": (512,),
        "target_location": (152 * 160,),
    }
    assert (output["action_logp"]["selected_units"].shape, output["extra_units"].shape) == ((2, 64), (2, 513))
    assert set(output) - set(fake_model_output(2, 8, 1, teacher=True)) == {
        "action_info",
        "action_logp",
        "extra_units",
    }


def test_no_two_fields_share_their_memory():
    data = fake_step_data(train=False, hidden_size=2, hidden_layer=2)
    arrays = [*(part for layer in data.pop("hidden_state") for part in layer), *flat(data).values()]
    data["entity_num"][...] = 0
    for array in arrays:
        array += 1
    assert all((array == 1).all() for array in arrays)


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*use of fork")
@pytest.mark.parametrize(("share_memory", "seen"), [(True, [7, 7]), (False, [1, 1])])
def test_a_forked_process_writes_into_shared_arrays(share_memory, seen):
    counts = fake_step_data(share_memory, batch_size=2)["entity_num"]
    child = multiprocessing.get_context("fork").Process(target=counts.fill, args=(7,), daemon=True)
    child.start()
    child.join(timeout=60)
    assert counts.tolist() == seen


@pytest.mark.train
def test_tensors_on_request_match_the_arrays_and_are_shared():
    tensors, arrays = (flat(fake_step_data(True, 2, as_torch=as_torch)) for as_torch in (True, False))
    for key, array in arrays.items():
        assert tensors[key].is_shared()
        np.testing.assert_array_equal(tensors[key].numpy(), array, strict=True)
    assert fake_model_output(2, 8, 1, as_torch=True)["hidden_state"][0][1].is_shared()
