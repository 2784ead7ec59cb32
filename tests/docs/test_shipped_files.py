from pathlib import Path

import pytest

from simdeck import load_config
from simdeck.config.sources import SUITES, presets
from simdeck.config.validate import validate
from simdeck.experiments.bench.suite import load_suite

CONFIGS = Path(__file__).parents[2] / "configs"
NEEDED = {
    "train_towns.yaml": ["env.towns=[DemoTown]", "env.maps_dir=null"],
    "carla_longest6": ["env.routes=random"],
    "nes_rom": ["env.rom=game.nes"],
    "drive_town01.yaml": ["env.towns=[DemoTown]", "env.maps_dir=null"],
}


@pytest.mark.parametrize("name", presets())
def test_every_preset_is_valid_and_has_a_summary(name):
    assert load_config(name, NEEDED.get(name)).env.type
    assert presets()[name].endswith(".")


@pytest.mark.parametrize("file", sorted(CONFIGS.glob("*.yaml")), ids=lambda file: file.name)
def test_every_example_config_is_valid(file):
    assert load_config(file, NEEDED.get(file.name)).env.type


@pytest.mark.parametrize(
    "suite", [*presets(SUITES), *sorted(CONFIGS.glob("suites/*.yaml"))], ids=lambda each: Path(each).stem
)
def test_every_cell_of_every_suite_is_valid(suite):
    for cell in load_suite(suite, NEEDED.get(suite, [])).cells:
        assert validate(cell.tree).env.type, cell.name
