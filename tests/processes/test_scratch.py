import subprocess
import sys

import psutil

from simdeck.processes import scratch_folder
from tests.vector.support import eventually

KILLED_OWNER = """
import os, signal
from simdeck.processes import scratch_folder
with scratch_folder() as folder:
    (folder / "file").touch()
    os.killpg(0, signal.SIGKILL)
"""


def test_a_scratch_folder_ends_with_its_block_and_leaves_no_process():
    children = set(psutil.Process().children())
    with scratch_folder() as folder:
        (folder / "file").touch()
    assert not folder.exists()
    assert set(psutil.Process().children()) <= children


def test_a_scratch_folder_ends_with_an_owner_whose_whole_group_is_killed(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    assert subprocess.call([sys.executable, "-c", KILLED_OWNER], process_group=0, timeout=60) == -9
    eventually(lambda: not any(tmp_path.iterdir()))
