"""What names the former `bullet` engine opens on `native`. The release 0.2 wrote the run folder."""

import json
from pathlib import Path

import pytest

from simdeck import load_config
from simdeck.experiments.run import run
from simdeck.experiments.trained.plan import evaluation_config

FOLDER = Path(__file__).parent / "stored" / "bullet_run"


def test_a_run_folder_repeats_its_run_on_native_and_says_so():
    before = json.loads((FOLDER / "summary.json").read_text())
    with pytest.warns(UserWarning, match="no bullet engine"):
        summary = run(FOLDER).summary
    assert (before["engine"], summary["engine"]) == ("bullet", "native")
    assert summary["returns"] == pytest.approx(before["returns"], abs=0.01)


def test_a_training_that_evaluated_on_it_evaluates_on_native():
    config = load_config({"extends": "md_macro", "train": {"eval": {"overrides": ["env.engine=bullet"]}}})
    with pytest.warns(UserWarning, match="no bullet engine"):
        assert evaluation_config(config, "random").engine.name == "native"
