"""The kit that calls a user's reward, cost and features, and the surroundings that driving envs give them."""

import logging
import pickle
from types import SimpleNamespace

import numpy as np
import pytest
from gymnasium import spaces

import simdeck
from simdeck.backend import UserFunctions
from simdeck.driving.surroundings import SURROUNDINGS, Y_TO_THE_LEFT, Y_TO_THE_RIGHT, measure_surroundings

ROW = np.dtype([("speed", "f8"), ("crash", "?"), ("gaps", "f8", (2,))])
PREVIOUS = np.array([(1, False, (1, 2)), (2, False, (3, 4)), (3, False, (5, 6))], ROW)
CURRENT = np.array([(2, False, (2, 1)), (4, False, (4, 3)), (7, True, (6, 5))], ROW)


@pytest.fixture(params=["", "@simdeck.batched"], ids=["plain", "batched"])
def mark(request):
    return request.param


@pytest.fixture
def load(tmp_path, mark):
    def functions(**bodies):
        file = tmp_path / f"mine_{len(list(tmp_path.iterdir()))}.py"
        lines = ["import numpy as np, simdeck"]
        for name, body in bodies.items():
            lines += [mark, f"def {name}({'' if name == 'features' else 'previous, '}current): {body}"]
        file.write_text("\n".join(lines))
        return UserFunctions(SimpleNamespace, PREVIOUS[:1], **{name: f"{file}:{name}" for name in bodies})

    return functions


def test_one_body_gives_the_same_numbers_plain_or_batched_for_the_rows_that_stepped(load):
    own = load(
        reward="return current.speed - previous.speed",
        cost="return current.crash",
        features="return [current.speed, current.gaps.min(axis=-1)]",
    )
    for each in (own, pickle.loads(pickle.dumps(own))):
        results = each.step(PREVIOUS, CURRENT, [0, 2])
        assert [column.tolist() for column in results] == [[1, 4], [0, 1], [[2, 1], [7, 5]]]
        assert [column.dtype for column in results] == [np.float64, np.float64, np.float32]


@pytest.mark.parametrize(
    ("body", "rows"), [("current.speed", [[2], [7]]), ("current.gaps", [[2, 1], [6, 5]])]
)
def test_features_may_be_one_number_or_an_array(load, body, rows):
    own = load(features=f"return {body}")
    assert own.features(CURRENT, [0, 2]).tolist() == rows
    assert own.step(PREVIOUS, CURRENT, [0])[:2] == (None, None)


@pytest.mark.parametrize(
    "space",
    [spaces.Box(0, 1, (3,)), spaces.Box(0, 255, (4, 4, 1), np.uint8), spaces.Dict(a=spaces.Discrete(2))],
)
def test_an_observation_with_features_is_in_the_space(load, space):
    own = load(features="return -current.gaps")
    observation = own.with_features(space.sample(), own.features(CURRENT, [1])[0])
    assert observation in own.observation_space(space)
    assert spaces.flatdim(own.observation_space(space)) == spaces.flatdim(space) + 2


@pytest.mark.parametrize(
    ("option", "body", "says"),
    [
        ("reward", "return current.speed * np.nan", "not finite"),
        ("cost", "pass", "None"),
        ("cost", "return '1'", "'1'"),
        ("reward", "return current.gaps", "shape"),
        ("features", "return np.where(current.crash, np.inf, 0)", "not finite"),
        ("features", "return [current.speed] * (1 + int(np.any(current.crash)))", "shape"),
        ("features", "return [current.speed, current.gaps]", "not an array of numbers"),
        ("features", "return []", "no number"),
    ],
)
def test_a_bad_result_names_the_function(load, option, body, says):
    with pytest.raises(simdeck.BadResultError, match=rf"the {option} that .*py:{option} returned.*{says}"):
        load(**{option: body}).step(PREVIOUS, CURRENT, [0, 1, 2])


@pytest.mark.parametrize("mark", ["@simdeck.batched"])
def test_a_batched_function_that_mistakes_its_axes_is_refused(load):
    with pytest.raises(simdeck.BadResultError, match=r"not of shape \(3,\)"):
        load(reward="return current.gaps.min()").step(PREVIOUS, CURRENT, [0, 1, 2])
    with pytest.raises(simdeck.BadResultError, match=r"of shape \(2, 1\)"):
        load(features="return np.array([current.speed, current.speed])")


@pytest.mark.parametrize("mark", ["@simdeck.batched"])
def test_a_misspelt_column_is_named(load):
    with pytest.raises(AttributeError, match=r"nothing called 'sped' is measured.*speed"):
        load(reward="return current.sped").step(PREVIOUS, CURRENT, [0])


def test_a_function_cannot_change_what_the_env_or_another_function_sees(load, mark):
    own, current = (
        load(reward="current.gaps[:] = 0; return 0", cost="return current.gaps.sum()"),
        CURRENT.copy(),
    )
    if mark:
        with pytest.raises(ValueError, match="read-only") as raised:
            own.step(PREVIOUS, current, [0])
        assert "py:reward" in raised.value.__notes__[0]
    else:
        assert own.step(PREVIOUS, current, [0]).costs == 3
    assert (current == CURRENT).all()


def test_a_plain_function_is_named_once_in_the_log(load, mark, caplog):
    own = load(reward="return current.speed")
    with caplog.at_level(logging.WARNING, "simdeck.vector"):
        own.warn_if_plain()
        own.warn_if_plain()
    assert ["py:reward" in line for line in caplog.messages] == ([] if mark else [True])


@pytest.mark.parametrize("y_side", [Y_TO_THE_LEFT, Y_TO_THE_RIGHT])
@pytest.mark.parametrize("count", [1, 5, 60])
def test_the_nearest_cars_are_those_that_complex_arithmetic_finds(count, y_side):
    poses = np.random.default_rng(count).uniform(-45, 45, (count, 5))
    poses[1::4, 0] = np.nan
    row = np.ones(1, list(SURROUNDINGS))[0]
    measure_surroundings(row, poses, 0, y_side)

    relative = poses - poses[0]
    places, speeds = (
        (relative[:, at] + 1j * relative[:, at + 1]) / np.exp(1j * poses[0, 2]) for at in (0, 3)
    )
    near = [car for car in np.argsort(abs(places))[1:9] if abs(places[car]) < 50]
    columns = abs(places), places.real, y_side * places.imag, speeds.real, y_side * speeds.imag
    expected = np.array([[np.inf, 0, 0, 0, 0]] * 8).T
    expected[:, : len(near)] = np.array(columns)[:, near]
    assert row.item()[:5] == tuple(poses[0])
    np.testing.assert_allclose(row.item()[5:], expected, atol=1e-9)
