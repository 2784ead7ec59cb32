import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from simdeck import ConfigError, load_config
from simdeck.config import read_data, write_yaml

CLEAN = """\
seed: 3
env:
  type: gymnasium
  id: FrozenLake-v1
  is_slippery: false
  max_episode_steps: 100000
wrappers:
  - frame_skip:
      skip: 2
  - flatten
run:
  episodes: 1000
"""
AS_DATA = {
    "seed": 3,
    "env": {"type": "gymnasium", "id": "FrozenLake-v1", "is_slippery": False, "max_episode_steps": 100000},
    "wrappers": [{"frame_skip": {"skip": 2}}, "flatten"],
    "run": {"episodes": 1000},
}
SAVED = {
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "no last newline": CLEAN.rstrip(),
    "comments": "# größe\n" + CLEAN.replace("\n", "  # why\n"),
    "markers": f"%YAML 1.2\n---\n{CLEAN}...\n",
    "trailing marker": f"---\n{CLEAN}---\n",
    "trailing tabs": CLEAN.replace("\n", "\t\n"),
    "tabs between": CLEAN.replace(": ", ":\t").replace("\n", "\t# why\n\t\n"),
    "off": CLEAN.replace("false", "off"),
    "No": CLEAN.replace("false", "No"),
    "False": CLEAN.replace("false", "False"),
    "exponents": CLEAN.replace("100000", "1e5").replace("1000", "1.0e+3"),
    "underscores": CLEAN.replace("100000", "100_000"),
    "quoted count": CLEAN.replace("skip: 2", 'skip: "2"'),
    "empty sections": CLEAN + "vector:\nimports:\nextends:\ntrain:\nruntime:\n",
    "empty options": CLEAN.replace("- flatten", "- flatten:"),
    "type form": CLEAN.replace("- frame_skip:\n      skip", "- type: frame_skip\n    skip"),
    "anchors": "x-lake: &lake {id: FrozenLake-v1, is_slippery: true}\n"
    + CLEAN.replace("id: FrozenLake-v1", "<<: *lake"),
    "json": json.dumps(AS_DATA),
    "json with tabs": json.dumps({"$schema": "simdeck.json", **AS_DATA}, indent="\t"),
    "compact json": json.dumps(AS_DATA, separators=(",", ":")),
}


@pytest.mark.parametrize("way", SAVED)
def test_a_file_as_people_save_it_reads_as_the_clean_one(write, way):
    loaded = load_config(write("exp.yaml", SAVED[way])).to_dict()
    assert json.dumps(loaded, sort_keys=True) == json.dumps(load_config(AS_DATA).to_dict(), sort_keys=True)


def test_an_option_that_wants_text_gets_what_was_typed(write):
    config = load_config(
        write("a.yaml", "env: {type: gymnasium, id: 007}\nwrappers: [episodic_life: {lives: no}]")
    )
    assert config.env.options["id"] == "007"
    assert config.wrappers[0].options["lives"] == "no"


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 40))
DEEP_BY_ALIAS = "a0: &a0 [x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}]\n" for n in range(1, 60))
REFUSED = {
    "duplicate": ("seed: 1\nenv: nes\nseed: 2\n", r"a.yaml:3: duplicate key seed.*a.yaml:1"),
    "tab": ("env:\n\ttype: nes\n", r"a.yaml:2: .*spaces"),
    "pasted from a page": ("env: nes\nseed:\xa01\nrun: {}\n", r"a.yaml:\d: .*non-breaking spaces"),
    "capitals": ("env: nes\nrun: {policy: SCRIPTED}\n", r"a.yaml:2: .*did you mean scripted"),
    "full stop": ("env: nes\nrun: {policy: scripted.}\n", r"a.yaml:2: .*did you mean scripted"),
    "unclosed": ("env: nes\nwrappers: [flatten\n", r"a.yaml:3: .*line 2"),
    "list": ("- env\n", r"a.yaml:1: .*should be a mapping"),
    "two documents": ("env: nes\n---\nseed: 1\n", r"a.yaml:3: a second document"),
    "python tag": ("env: !!python/object/apply:os.getcwd []\n", r"a.yaml:1: unknown tag"),
    "unknown alias": ("env: *other\n", r"a.yaml:1: .*alias"),
    "own alias": ("env: &e {type: *e}\n", r"a.yaml:1: \*e contains itself"),
    "binary": (b"\x89PNG\r\n\x1a\n\0\0", r"a.yaml: is not UTF-8 text"),
    "large": ("#" * (2**20 + 1), r"a.yaml: larger than the limit of 1 MiB"),
    "deep": ("a: " + "[" * 100_000, r"a.yaml:1: nested deeper than 50"),
    "deep by alias": (DEEP_BY_ALIAS, r"a.yaml:50: nested deeper than 50"),
    "bomb": (BOMB, r"a.yaml:15: more than 100,000 nodes"),
    "huge number": ("seed: " + "9" * 5000, r"a.yaml:1: cannot read"),
    "empty": ("", r"a.yaml: env.type: should name the env"),
}


@pytest.mark.parametrize("fault", REFUSED)
def test_a_bad_file_is_named_with_its_line(write, fault):
    content, message = REFUSED[fault]
    with pytest.raises(ConfigError, match=message):
        load_config(write("a.yaml", content))


def test_fifty_levels_are_within_the_limit(write, tmp_path):
    assert read_data(tmp_path / write("a.yaml", "[" * 50 + "]" * 50))


def test_a_mapping_that_contains_itself_is_refused():
    config = {"env": {}}
    config["env"]["again"] = config
    with pytest.raises(ConfigError, match="nested deeper"):
        load_config(config)


TRICKY = st.sampled_from(["on", "No", "1e5", "007", "null", "", "2026-01-02", "a: b", "#", "<<", "=", "é😀"])
LEAVES = st.none() | st.booleans() | st.integers() | st.floats(-1e9, 1e9) | TRICKY
DATA = st.recursive(
    LEAVES, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TRICKY, inner, max_size=3)
)


@given(DATA)
def test_what_is_written_reads_back(tmp_path_factory, data):
    path = tmp_path_factory.getbasetemp() / "round-trip.yaml"
    write_yaml({"data": data}, path)
    assert read_data(path) == {"data": data}
