"""Starts MetaDrive headless and silent, and guards its one engine per process."""

import logging
import math
import os
import threading
import weakref
from collections.abc import Mapping
from importlib.metadata import version
from typing import Any

from simdeck.errors import SimulatorError, UnavailableError

_VERSION = "0.4.3"

_owner: weakref.ref[object] | None = None


def import_metadrive() -> None:
    """Import MetaDrive with its asset download turned off. Call this before any other import of it."""
    if (installed := version("metadrive-simulator")) != _VERSION:
        raise UnavailableError(
            f"the metadrive engine needs metadrive-simulator {_VERSION} and this is {installed}; "
            f"run `pip install metadrive-simulator=={_VERSION}`"
        )
    os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
    # MetaDrive calls logging.basicConfig on import, which does nothing once there is a handler.
    placeholder = logging.NullHandler()
    logging.root.addHandler(placeholder)
    try:
        import metadrive.envs  # noqa: F401
        from metadrive.engine.base_engine import BaseEngine
    finally:
        logging.root.removeHandler(placeholder)
    # It would download 3D models into site-packages, and nothing here draws in 3D.
    BaseEngine.try_pull_asset = staticmethod(lambda: None)


def start_engine(owner: object, config: Mapping[str, Any], env_class: Any = "MetaDriveEnv") -> Any:
    """Start a procedural env by name, or any by class. The one engine is `owner`'s until `release_engine`."""
    import_metadrive()
    from metadrive import envs
    from metadrive.component.algorithm.blocks_prob_dist import PGBlockDistConfig

    _claim_engine(owner)
    defaults: dict[str, Any] = {
        "log_level": logging.CRITICAL,
        "force_destroy": True,  # A recycled vehicle brings state from its last episode.
    }
    if isinstance(env_class, str):
        env_class = getattr(envs, env_class)
        # Blocks of over five lanes are rejected by default, and DI-drive's maps have up to six.
        defaults["block_dist_config"] = type("AnyWidth", (PGBlockDistConfig,), {"MAX_LANE_NUM": math.inf})
    try:
        stock = env_class(defaults | dict(config))
        stock.lazy_init()
    except BaseException:
        release_engine()
        raise
    return stock


def _claim_engine(owner: object) -> None:
    from metadrive.engine.engine_utils import engine_initialized

    global _owner
    if threading.current_thread() is not threading.main_thread():
        raise SimulatorError("MetaDrive runs on the main thread only; engine: native runs on any")
    if _owner is not None and _owner() is None:  # Its env was dropped without close().
        release_engine()
    if _owner is not None or engine_initialized():
        raise SimulatorError(
            "MetaDrive allows one live env in a process, and there is one already. Close it first, or "
            "build this one with simdeck.make, which hosts it in a worker process; "
            "engine: native allows any number"
        )
    _owner = weakref.ref(owner)


def release_engine() -> None:
    """Close the process's engine, if it has one, so that another can start."""
    from metadrive.engine.engine_utils import close_engine, get_engine

    global _owner
    _owner = None
    if engine := get_engine():
        # After Ctrl-C in a reset, a manager may list objects that are gone, and would fail to close.
        for manager in engine.managers.values():
            listed = getattr(manager, "spawned_objects", {})  # The agents' has none before its first reset.
            for name in listed.keys() - engine.get_objects().keys():
                del listed[name]
    close_engine()


def renew_physics(engine: Any) -> None:
    """Give an emptied engine a new Bullet world: a used one remembers the order of its contacts."""
    from metadrive.engine.core.physics_world import PhysicsWorld

    engine.terrain.before_reset()
    engine.physics_world = PhysicsWorld()
