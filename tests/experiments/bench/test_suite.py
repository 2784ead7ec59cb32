import pytest

from simdeck import ConfigError
from simdeck.config.validate import validate
from simdeck.experiments.bench.suite import load_suite

SUITE = """\
configs: [nes_demo, md_macro_fast]
policies: [random, {constant: {action: 1}}]
seeds: [3, 4]
episodes: 7
matrix:
  env.max_steps: [10, 20, 30]
"""


@pytest.fixture
def suite(tmp_path):
    def load(text, overrides=None):
        (tmp_path / "suite.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
        return load_suite(tmp_path / "suite.yaml", overrides)

    return load


def test_configs_policies_and_the_matrix_are_crossed(suite):
    cells = suite(SUITE).cells
    assert len(cells) == 2 * 2 * 3
    last = validate(cells[-1].tree)
    assert cells[-1].name == "md_macro_fast / constant {action: 1} / env.max_steps=30"
    assert (last.env.options["max_steps"], last.run.episodes, cells[-1].seeds) == (30, 7, (3, 4))
    assert (last.run.policy, last.run.policy_options) == ("constant", {"action": 1})


def test_an_override_on_the_command_line_removes_its_axis(suite):
    cells = suite(SUITE, ["env.max_steps=5", "run.policy=scripted", "seed=9"]).cells
    assert [cell.name for cell in cells] == ["nes_demo / scripted", "md_macro_fast / scripted"]
    assert (validate(cells[0].tree).seed, cells[0].seeds) == (9, ())


def test_a_file_as_editors_save_it_has_the_same_cells(suite):
    saved = b"\xef\xbb\xbf# a comment\r\n" + SUITE.replace("\n", "  \r\n").encode() + b"overrides:\r\n"
    assert [cell.fingerprint for cell in suite(saved).cells] == [
        cell.fingerprint for cell in suite(SUITE).cells
    ]


def test_a_path_in_a_suite_starts_from_the_suite(suite, tmp_path):
    (tmp_path / "mine.yaml").write_text("extends: nes_demo\nrun: {episodes: 2}\n")
    assert validate(suite("configs: [mine.yaml]").cells[0].tree).run.episodes == 2


def test_a_config_is_a_suite_of_one_cell():
    assert [cell.name for cell in load_suite("nes_demo").cells] == ["nes_demo / random"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("configs: [nes_demo]\npolices: [random]", r"suite.yaml:2: polices: .*did you mean policies"),
        ("configs: [nes_dem]", r"suite.yaml:1: .*did you mean nes_demo"),
        ("configs: []", "configs"),
        ("", "configs|mapping"),
        ("configs: [nes_demo, nes_demo]", "two cells are both named"),
        ("configs: [nes_demo]\nseeds: [1, 1]", "twice"),
        ("configs: [nes_demo]\nformat: 2", "upgrade simdeck"),
        ("configs: [nes_demo]\nmatrix: {env.max_steps: []}", "matrix"),
        (
            "configs: [nes_demo]\nmatrix:\n" + "".join(f"  env.k{n}: [1, 2]\n" for n in range(40)),
            "limit is 10,000",
        ),
    ],
)
def test_a_faulty_suite_is_refused_with_its_cause(suite, text, message):
    with pytest.raises(ConfigError, match=message):
        suite(text)


def test_a_misspelt_suite_gets_a_suggestion():
    with pytest.raises(ConfigError, match="did you mean quick"):
        load_suite("quik")
