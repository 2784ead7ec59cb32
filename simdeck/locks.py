"""Locks between processes, which end with their holder."""

import errno
import logging
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from pathlib import Path

from filelock import FileLock

# Lustre without `flock`, NFS without its lock service, and some FUSE mounts.
_NO_LOCKS = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP)


def acquire_lock(path: Path, timeout_s: float = 0) -> AbstractContextManager[object]:
    """Lock a file now, and return what releases it at the end of a `with` block.

    Where the file system has no locks, this only warns: a marker file would outlive a killed job.

    Raises:
        TimeoutError: If another process still holds it after `timeout_s`.
    """
    try:
        return FileLock(path, thread_local=False, fallback_to_soft=False).acquire(timeout=timeout_s)
    except OSError as error:
        if error.errno not in _NO_LOCKS:
            raise
    _warn_of_no_locks(path.parent)
    return nullcontext()


@cache
def _warn_of_no_locks(folder: Path) -> None:
    logging.getLogger("simdeck").warning("%s has no file locks, so nothing keeps other writers out.", folder)
