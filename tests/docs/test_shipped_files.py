from pathlib import Path

import pytest

from simdeck import load_config
from simdeck.config.sources import SUITES, presets
from simdeck.config.validate import validate
from simdeck.experiments.bench.suite import load_suite
from tests.shipped import COMPLETIONS

CONFIGS = Path(__file__).parents[2] / "configs"


@pytest.mark.parametrize("name", presets())
def test_every_preset_is_valid_and_has_a_summary(name):
    assert load_config(name, COMPLETIONS.get(name)).env.type
    assert presets()[name].endswith(".")


@pytest.mark.parametrize("file", sorted(CONFIGS.glob("*.yaml")), ids=lambda file: file.name)
def test_every_example_config_is_valid(file):
    assert load_config(file, COMPLETIONS.get(file.name)).env.type


@pytest.mark.parametrize(
    "suite", [*presets(SUITES), *sorted(CONFIGS.glob("suites/*.yaml"))], ids=lambda each: Path(each).stem
)
def test_every_cell_of_every_suite_is_valid(suite):
    for cell in load_suite(suite, COMPLETIONS.get(suite, [])).cells:
        assert validate(cell.tree).env.type, cell.name
