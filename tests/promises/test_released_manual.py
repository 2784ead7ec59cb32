"""The examples in a release's manual run against today's package."""

import subprocess

import pytest

from tests.docs.test_pages import BLOCK, ROOT, run_examples

RELEASE = "a51e9b0"
PAGES = (
    "benchmarks carla carla-standin configs integrations metadrive nes runs sc2 sc2-features training vector"
)
PAGES += " wrappers writing-a-backend"


@pytest.mark.slow
@pytest.mark.train
@pytest.mark.parametrize("page", ["README.md", *(f"docs/{name}.md" for name in PAGES.split())])
def test_the_released_examples_run(page, tmp_path):
    shown = subprocess.run(["git", "show", f"{RELEASE}:{page}"], cwd=ROOT, capture_output=True, timeout=60)
    if shown.returncode:
        pytest.skip(f"this checkout's history lacks {RELEASE}")
    released = shown.stdout.decode()
    if (ROOT / page).exists():
        today = iter(BLOCK.findall((ROOT / page).read_text(encoding="utf-8")))
        if all(block in today for block in BLOCK.findall(released)):
            pytest.skip("today's page has the same examples in the same order, and its own test runs them")
    run_examples(released, tmp_path)
