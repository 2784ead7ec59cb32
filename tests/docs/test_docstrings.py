import ast
import doctest
import importlib
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
MODULES = [
    ".".join(file.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
    for file in sorted(ROOT.glob("simdeck/**/*.py"))
    if ">>> " in file.read_text(encoding="utf-8")
]
# The others run where Stable-Baselines3 is, beside all four simulators.
OWN_ENVIRONMENT = {
    "simdeck.integrations.ding": pytest.mark.ding,
    "simdeck.integrations.rllib": pytest.mark.rllib,
}


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=OWN_ENVIRONMENT.get(name, pytest.mark.train)) for name in MODULES]
)
def test_the_examples_in_docstrings_hold(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert doctest.testmod(importlib.import_module(name), optionflags=doctest.ELLIPSIS).failed == 0


def test_every_module_and_public_class_says_what_it_is():
    undescribed = []
    for file in sorted(ROOT.glob("simdeck/**/*.py")):
        module = ast.parse(file.read_text(encoding="utf-8"))
        classes = [node for node in module.body if isinstance(node, ast.ClassDef) and node.name[0] != "_"]
        for node in (module, *classes):
            summary = (ast.get_docstring(node) or "").partition("\n\n")[0]
            if len(summary.split()) < 2 or not summary.endswith((".", ":")):
                undescribed.append((file.relative_to(ROOT), getattr(node, "name", ""), summary))
    assert undescribed == []
