import errno
import fcntl

import pytest

from simdeck.locks import acquire_lock


def test_a_lock_keeps_others_out_until_its_block_ends(tmp_path):
    with acquire_lock(tmp_path / "lock"), pytest.raises(TimeoutError):
        acquire_lock(tmp_path / "lock", 0.01)
    with acquire_lock(tmp_path / "lock"):
        pass


@pytest.mark.parametrize("answer", [errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP])
def test_without_locks_a_holder_that_was_killed_keeps_nobody_out(tmp_path, monkeypatch, caplog, answer):
    def flock(*_):
        raise OSError(answer, "no locks")

    monkeypatch.setattr(fcntl, "flock", flock)
    never_released = acquire_lock(tmp_path / "lock")
    with acquire_lock(tmp_path / "lock"), never_released:
        assert caplog.text.count("has no file locks") == 1
