"""The manual's examples run, its links lead somewhere, and its generated pages are current.

A page's blocks run in order in one empty folder. `<!-- not run: reason -->` before a block skips it,
and `<!-- file: name -->` saves it there instead of running it. `<!-- shortened by: key=value ... -->`
adds those overrides to each of its commands.
"""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"(?:<!-- (not run|file|shortened by): (.*?) -->\n)?```(\w*)\n((?:.*\n)*?)```")
REACHES_BEYOND_LOOPBACK = re.compile(r"ray\.init|address\W+local|--ray|traffic_manager")
CHECK_YAML = "import sys, simdeck; simdeck.load_config(sys.argv[1])"

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)


def expanded(word, folder):
    """As a shell expands `*` in a path."""
    return ("*" in word and sorted(map(str, folder.glob(word)))) or [word]


def commands(page_text, folder):
    for note, name, language, text in BLOCK.findall(page_text):
        if note == "file":
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text, encoding="utf-8")
        elif note == "not run":
            continue
        elif language == "yaml":
            (folder / "block.yaml").write_text(text, encoding="utf-8")
            yield ["-c", CHECK_YAML, "block.yaml"]
        elif language == "python":
            (folder / "block.py").write_text(text, encoding="utf-8")
            assert not REACHES_BEYOND_LOOPBACK.search(text), "mark this block as not run"
            yield ["block.py"]
        elif language == "bash":
            for line in text.replace("\\\n", " ").splitlines():
                if line.startswith("simdeck "):
                    assert not REACHES_BEYOND_LOOPBACK.search(line), "mark this block as not run"
                    words = [
                        each for word in shlex.split(line, comments=True) for each in expanded(word, folder)
                    ]
                    yield ["-m", *words, *name.split()]


def run_examples(page_text, folder):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    for command in commands(page_text, folder):
        done = subprocess.run(
            [sys.executable, *command],
            cwd=folder,
            env=environment,
            capture_output=True,
            text=True,
            timeout=400,
        )
        assert done.returncode == 0, f"{shlex.join(command)}\n{done.stdout[-2000:]}\n{done.stderr[-3000:]}"


@pytest.mark.slow
@pytest.mark.train
@each_page
def test_the_examples_run(page, tmp_path):
    run_examples(page.read_text(encoding="utf-8"), tmp_path)


def anchors(page):
    prose = BLOCK.sub("", page.read_text(encoding="utf-8"))
    headings = re.findall(r"^#+ (.*)", prose, re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_links_lead_somewhere(page):
    prose = re.sub(r"`[^`]*`", "", BLOCK.sub("", page.read_text(encoding="utf-8")))
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"


def test_the_readme_names_every_page():
    readme = PAGES[0].read_text(encoding="utf-8")
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name}" not in readme] == []


def test_the_generated_pages_are_current():
    # In a new process, whose registries hold nothing that a test has added.
    check = "import generate as g; exit(any(f.read_text('utf-8') != text for f, text in g.pages().items()))"
    done = subprocess.run([sys.executable, "-c", check], cwd=ROOT / "docs", timeout=300)
    assert done.returncode == 0, "run `make docs`"


def test_every_option_is_described():
    lines = (ROOT / "docs" / "options.md").read_text(encoding="utf-8").splitlines()
    assert [line for line in lines if line.endswith("|  |")] == []
