from copy import deepcopy

import pytest
from hypothesis import given
from hypothesis import strategies as st

from simdeck import ConfigError, load_config
from simdeck.config import resolve
from simdeck.config.merge import merge
from simdeck.config.tree import Origin, from_data

BASE = """\
env: {type: gymnasium, id: A-v0, nested: {a: 1, b: 2}, sizes: [1, 2]}
wrappers: [frame_skip: {skip: 3}, grayscale]
run: {policy: constant, policy_options: {action: 1}}
"""
KEYS = st.sampled_from("abc")
VALUES = st.recursive(
    st.integers(0, 3) | st.none() | st.lists(st.integers(0, 3), max_size=2),
    lambda inner: st.dictionaries(KEYS, inner, max_size=3),
)
MAPPINGS = st.dictionaries(KEYS, VALUES, max_size=3)


def merged(base, layer):
    return merge(from_data(base, Origin("base")), from_data(layer, Origin("layer"))).data()


def leaves(data, path=()):
    if not isinstance(data, dict):
        return {path: data}
    return {key: leaf for name, each in data.items() for key, leaf in leaves(each, (*path, name)).items()}


def covers(layer, path):
    for name in path:
        if not isinstance(layer, dict):
            return True
        if name not in layer:
            return False
        layer = layer[name]
    return True


@given(MAPPINGS, MAPPINGS)
def test_a_merge_has_the_layers_leaves_and_those_that_it_does_not_cover(base, layer):
    kept = {path: leaf for path, leaf in leaves(base).items() if not covers(layer, path)}
    assert leaves(merged(base, layer)) == kept | leaves(layer)


@given(MAPPINGS, MAPPINGS)
def test_merging_twice_is_merging_once(base, layer):
    assert merged(merged(base, layer), layer) == merged(base, layer)


@given(MAPPINGS, MAPPINGS)
def test_the_callers_mappings_are_never_changed_or_shared(options, change):
    config, overrides = {"env": {"type": "gymnasium", "id": "A-v0", "x": options}}, {"env.x": change}
    before = deepcopy((config, overrides))
    loaded = load_config(config, overrides)
    assert loaded.env.options["x"] == merged(options, change)
    loaded.env.options["x"].clear()
    assert (config, overrides) == before


@pytest.fixture
def over_base(write):
    write("base.yaml", BASE)
    return lambda text, *overrides: load_config(write("exp.yaml", f"extends: base.yaml\n{text}"), overrides)


def stack(config):
    return [wrapper.type for wrapper in config.wrappers]


@pytest.mark.parametrize(
    ("text", "option", "expected"),
    [
        ("env: {nested: {b: 5}}", "nested", {"a": 1, "b": 5}),
        ("env: {nested: !replace {b: 5}}", "nested", {"b": 5}),
        ("env: {nested: {a: !delete }}", "nested", {"b": 2}),
        ("env:\n  nested:\n", "nested", {"a": 1, "b": 2}),
        ("env: {nested: null}", "nested", None),
        ("env: {sizes: [3]}", "sizes", [3]),
        ("env: {sizes: [0, inherit, 3]}", "sizes", [0, 1, 2, 3]),
        ("env: {type: gymnasium}", "sizes", [1, 2]),
    ],
)
def test_a_file_merges_over_what_it_extends(over_base, text, option, expected):
    assert over_base(text).env.options[option] == expected


def test_later_layers_win_and_overrides_win_last(write):
    write("a.yaml", "env: nes\nseed: 1\nrun: {episodes: 1, videos: 1}")
    write("b.yaml", "seed: 2\nrun: {episodes: 2, videos: 2}")
    config = load_config(write("c.yaml", "extends: [a.yaml, b.yaml]\nrun: {videos: 3}"), ["run.episodes=4"])
    assert (config.seed, config.run.videos, config.run.episodes) == (2, 3, 4)


def test_options_do_not_outlive_their_env_or_policy(over_base):
    assert "id" not in over_base("env: {type: nes}").env.options
    assert over_base("", "env.players=2", "env.type=nes").env.options["players"] == 2
    assert over_base("", "run.policy=random").run.policy_options == {}
    assert over_base("", "run.policy=constant").run.policy_options == {"action": 1}


def test_a_replaced_stack_is_pointed_out(over_base):
    assert stack(over_base("wrappers: [flatten]")) == ["flatten"]
    assert (
        "exp.yaml:2: wrappers: replaces the stack inherited from base.yaml:2" in resolve("exp.yaml").notes[0]
    )
    assert stack(over_base("wrappers: [inherit, flatten]")) == ["frame_skip", "grayscale", "flatten"]
    assert not resolve("exp.yaml").notes


@pytest.mark.parametrize("key", ["frame_skip", "0", "0.frame_skip"])
def test_an_override_reaches_a_wrapper_by_name_or_position(over_base, key):
    options = over_base("", f"wrappers.{key}.max_pool=on").wrappers[0].options
    assert (options["skip"], options["max_pool"]) == (3, True)


@pytest.mark.parametrize(
    ("override", "expected"),
    [
        ("wrappers=[]", []),
        ("wrappers=[inherit, flatten]", ["frame_skip", "grayscale", "flatten"]),
        ("wrappers.frame_skip=!delete", ["grayscale"]),
        ("wrappers.1=flatten", ["frame_skip", "flatten"]),
        ("wrappers.frame_skip={skip: 2}", ["frame_skip", "grayscale"]),
    ],
)
def test_an_override_changes_the_stack(over_base, override, expected):
    assert stack(over_base("", override)) == expected


@pytest.mark.parametrize(
    ("text", "value"),
    [("1e-3", 0.001), ("a #1: b=c", "a #1: b=c"), ("[1, x]", [1, "x"]), ("'3'", "3"), ("null", None)],
)
def test_an_overrides_value_is_yaml_but_text_stays_whole(over_base, text, value):
    assert over_base("", f"env.x={text}").env.options["x"] == value


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("seed", "key=value"),
        ("env..x=1", "joined by dots"),
        ("wrappers.frame_skp.skip=1", "did you mean frame_skip"),
        ("wrappers.5.skip=1", "has 2 entries"),
        ("env.sizes.x=1", "is a list"),
        ("run.episodes=many", "override run.episodes=many: run.episodes: should be a valid integer"),
        ("extends=nes_demo", "extends"),
    ],
)
def test_a_bad_override_is_named(over_base, override, message):
    with pytest.raises(ConfigError, match=message):
        over_base("", override)


def test_a_wrapper_that_occurs_twice_must_be_reached_by_position(over_base):
    with pytest.raises(ConfigError, match=r"positions \[0, 2\]"):
        over_base("wrappers: [inherit, frame_skip]", "wrappers.frame_skip.skip=1")
