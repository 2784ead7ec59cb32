"""The kernel cache, in processes of their own, since a process compiles a kernel only once."""

import os
import subprocess
import sys

import pytest

KERNELS = """
from simdeck.kernels import kernel
from parts import scaled

@kernel
def answer(value):
    return scaled(value) + 1

print(answer(2), len(answer.stats.cache_misses))
"""
PARTS = """
from simdeck.kernels import inner
from factor import FACTOR

@inner
def scaled(value):
    return value * FACTOR
"""

pytestmark = pytest.mark.slow


@pytest.fixture
def start(tmp_path):
    for name, text in {"main": KERNELS, "parts": PARTS, "factor": "FACTOR = 10"}.items():
        (tmp_path / f"{name}.py").write_text(text)

    def start(**variables):
        environment = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
        environment |= {"PYTHONDONTWRITEBYTECODE": "1", **variables}
        command = [sys.executable, tmp_path / "main.py"]
        return subprocess.Popen(
            command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
        )

    return start


def result(process):
    output, errors = process.communicate(timeout=300)
    assert process.returncode == 0, errors
    return tuple(map(int, output.split()))


def test_a_kernel_compiles_once_and_again_after_a_change_or_damage(start, tmp_path):
    assert sorted(map(result, [start(), start(), start()])) == [(21, 0), (21, 0), (21, 1)]
    (tmp_path / "factor.py").write_text("FACTOR = 20")
    assert result(start()) == (41, 1)
    for file in tmp_path.glob("__pycache__/*.nb[ic]"):
        file.write_bytes(file.read_bytes()[:40])
    assert [result(start()), result(start())] == [(41, 1), (41, 0)]


def test_a_kernel_is_cached_where_neither_its_folder_nor_home_can_be_written(start, tmp_path):
    # Not even root can make a folder where a file is.
    for name in "__pycache__", "home":
        (tmp_path / name).touch()
    (tmp_path / "tmp").mkdir()
    places = {
        "HOME": str(tmp_path / "home"),
        "XDG_CACHE_HOME": str(tmp_path / "home"),
        "TMPDIR": str(tmp_path / "tmp"),
    }
    assert [result(start(**places)), result(start(**places))] == [(21, 1), (21, 0)]
