import time

import numpy as np
import psutil

from simdeck.api import make_vec
from simdeck.experiments.run import run


def vec(config, num_envs, executor="process", **options):
    return make_vec({**config, "vector": {"num_envs": num_envs, "executor": executor, **options}})


def short(preset, steps):
    return {"extends": preset, "wrappers": ["inherit", {"time_limit": {"max_steps": steps}}]}


def outcome(config, folder, **vector):
    summary = run({**config, "vector": vector}, out=folder).summary
    return {key: summary[key] for key in ("returns", "digest", "steps", "episodes")}


def assert_same(found, expected, where="result"):
    """Equal in value, type and dtype, all the way down."""
    assert type(found) is type(expected), where
    if isinstance(expected, dict):
        assert found.keys() == expected.keys(), where
        for key in expected:
            assert_same(found[key], expected[key], f"{where}[{key!r}]")
    elif isinstance(expected, tuple | list) or (
        isinstance(expected, np.ndarray) and expected.dtype == object
    ):
        assert len(found) == len(expected), where
        for index, pair in enumerate(zip(found, expected, strict=True)):
            assert_same(*pair, f"{where}[{index}]")
    elif isinstance(expected, np.ndarray):
        np.testing.assert_array_equal(found, expected, err_msg=where, strict=True)
    else:
        assert found == expected, where


def eventually(condition, timeout_s=60):
    deadline = time.monotonic() + timeout_s
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.02)
    return result


def is_gone(pid):
    """An orphan stays a zombie for good in a container whose first process reaps nothing."""
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
