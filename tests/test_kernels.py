"""The kernel cache, in processes of their own, since a process compiles a kernel only once."""

import json
import os
import runpy
import subprocess
import sys

import pytest
from numba.core.errors import TypingError

import simdeck
from simdeck.locks import acquire_lock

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


def test_the_padding_of_a_table_that_a_kernel_reads_does_not_make_it_compile_again(start, tmp_path):
    (tmp_path / "parts.py").write_text(PARTS.replace("* FACTOR", "* FACTOR[0].factor"))
    (tmp_path / "factor.py").write_text(
        "import os, numpy as np\n"
        "padded = np.dtype([('on', '?'), ('factor', 'i8')], align=True)\n"
        "FACTOR = np.frombuffer(bytearray(os.urandom(16)), padded)\n"
        "FACTOR['on'], FACTOR['factor'] = True, 10"
    )
    assert [result(start()), result(start())] == [(21, 1), (21, 0)]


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


def test_old_code_is_not_loaded_after_a_write_that_failed(start, tmp_path):
    assert result(start()) == (21, 1)
    largest = max(file.stat().st_size for file in tmp_path.glob("__pycache__/*"))
    changed = KERNELS.replace("+ 1", "+ 2")
    quota = f"import resource; resource.setrlimit(resource.RLIMIT_FSIZE, ({largest // 2},) * 2)"
    (tmp_path / "main.py").write_text(
        changed.replace("print", f"if 'QUOTA' in __import__('os').environ:\n    {quota}\nprint")
    )
    assert [result(start(QUOTA="1")), result(start()), result(start())] == [(22, 1), (22, 1), (22, 0)]


def test_code_for_another_cpu_is_not_loaded_even_under_this_ones_name(start, tmp_path):
    assert result(start()) == (21, 1)
    [ours] = tmp_path.glob("__pycache__/*.nbc")
    assert result(start(NUMBA_CPU_NAME="generic")) == (21, 1)
    [theirs] = set(tmp_path.glob("__pycache__/*.nbc")) - {ours}
    theirs.replace(ours)
    assert result(start()) == (21, 1)


def test_a_file_that_is_replaced_after_its_import_does_not_get_the_old_code(start, tmp_path):
    upgrade = (
        f"open({str(tmp_path / 'parts.py')!r}, 'w').write({PARTS.replace('value * ', '3 * value * ')!r})"
    )
    (tmp_path / "main.py").write_text(KERNELS.replace("print", f"{upgrade}\nprint"))
    assert [result(start()), result(start())] == [(21, 1), (61, 1)]


@pytest.mark.parametrize(
    ("expression", "before", "after"),
    [
        ("given.a", "GIVEN = namedtuple('Pair', 'a b')(1, 2)", "GIVEN = namedtuple('Pair', 'b a')(1, 2)"),
        ("factor.Kind.A.value", "Kind = IntEnum('Kind', 'A B')", "Kind = IntEnum('Kind', 'B A')"),
        ("len(factor.NAME)", "NAME = 'a'", "NAME = 'ab'"),
        ("len(factor.TABLE)", "TABLE = np.zeros((1, 2))", "TABLE = np.zeros((2, 1))"),
    ],
)
def test_a_kernel_follows_what_another_file_defines(start, tmp_path, expression, before, after):
    main = KERNELS.replace("scaled(value) + 1", expression).replace("answer(value)", "answer(given)")
    (tmp_path / "main.py").write_text("import factor" + main.replace("answer(2)", "answer(factor.GIVEN)"))
    head = "import numpy as np\nfrom collections import *\nfrom enum import *\nFACTOR = GIVEN = 0\n"
    tail = "\nPair = type(GIVEN)"
    for text, expected in (before, 1), (after, 2):
        (tmp_path / "factor.py").write_text(head + text + tail)
        assert result(start()) == (expected, 1)


def test_ctrl_c_cannot_fall_where_numba_would_turn_it_into_another_error():
    def interrupt(frame, event, _):
        if event == "call" and frame.f_code.co_name == "_numba_unpickle":
            raise KeyboardInterrupt

    with simdeck.make("metadrive_fast") as env:
        env.reset(seed=0)
        env.step([0, 1])
        sys.setprofile(interrupt)
        try:
            info = env.step([0, 1])[4]
        finally:
            sys.setprofile(None)
    assert not info["crash"]


def test_a_kernel_that_fails_to_compile_keeps_no_lock(tmp_path):
    (tmp_path / "broken.py").write_text("from simdeck.kernels import kernel\nbad = kernel(lambda: object())")
    bad = runpy.run_path(str(tmp_path / "broken.py"))["bad"]
    with pytest.raises(TypingError):
        bad()
    [lock] = tmp_path.glob("__pycache__/*.lock")
    with acquire_lock(lock):
        assert not list(tmp_path.glob("__pycache__/*.nbc"))


@pytest.mark.parametrize("answer", ["ENOSYS", "ENOLCK"])
def test_a_kernel_is_cached_on_a_file_system_without_locks(start, tmp_path, answer):
    no_locks = f"import errno, fcntl\ndef flock(*_): raise OSError(errno.{answer}, '')\nfcntl.flock = flock"
    (tmp_path / "main.py").write_text(no_locks + KERNELS)
    assert [result(start()), result(start())] == [(21, 1), (21, 0)]


def test_with_the_jit_off_a_users_kernel_is_python_and_ours_name_the_switch(start, tmp_path):
    ours = "import simdeck; simdeck.make('nes_demo', ['env.engine=native']).reset()"
    (tmp_path / "main.py").write_text(KERNELS.replace(", len(answer.stats.cache_misses)", "") + ours)
    output, errors = start(NUMBA_DISABLE_JIT="1").communicate(timeout=60)
    assert output == "21\n"
    assert "unset NUMBA_DISABLE_JIT" in errors.splitlines()[-1]


def test_the_process_that_compiles_the_physics_plays_as_those_that_load_it(tmp_path):
    """Under `fastmath`, each copy of a function that the optimiser makes may round in its own way."""
    command = [sys.executable, "-m", "simdeck", "run", "metadrive_intersection", "env.engine=native"]
    command += ["env.num_agents=4", "env.max_steps=150", "wrappers=[frame_skip]", "run.episodes=2", "--json"]
    variables = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    outputs = [
        subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True, check=True, timeout=600)
        for _ in range(2)
    ]
    assert [b"Compiling" in each.stderr for each in outputs] == [True, False]
    first, second = (json.loads(each.stdout)["digest"] for each in outputs)
    assert first == second
