import signal
import sys

import numpy as np
import psutil
import pytest

from simdeck import ENV_REGISTRY, ConfigError
from simdeck.envs.nes import NesEnv, libretro, stable_retro
from tests.envs.nes.helpers import random_actions, trace


def loaded_cores():
    return {each.path for each in psutil.Process().memory_maps() if "fceumm" in each.path}


@pytest.mark.skipif(sys.platform != "linux", reason="reads the process's memory maps")
@pytest.mark.parametrize("closed", [True, False])
def test_a_core_is_unloaded_when_its_env_is_closed_or_dropped(closed):
    before = loaded_cores()
    env = NesEnv()
    (added,) = loaded_cores() - before
    if closed:
        env.close()
    else:
        del env
    assert added not in loaded_cores()


@pytest.mark.parametrize(
    ("core", "message"),
    [
        ("missing.so", "cannot load the libretro core .*missing.so: No such file"),
        (__file__, "cannot load the libretro core"),
        (np._core._multiarray_umath.__file__, "libretro core"),
        (stable_retro.bundled_core().with_name("gambatte_libretro.so"), "does not play .nes files"),
    ],
)
def test_a_file_that_is_no_nes_core_is_refused(core, message):
    with pytest.raises(ConfigError, match=message):
        NesEnv(core=core)


def test_a_core_of_ones_own_needs_no_stable_retro():
    record = ENV_REGISTRY.record("nes")
    assert record.engine({}).requires.modules == ("stable_retro",)
    assert record.engine({"core": "any.so"}).requires.modules == ()
    with pytest.raises(ConfigError, match="core is for the libretro engine"):
        record.engine({"core": "any.so", "engine": "nes-py"})


def test_ctrl_c_inside_a_cores_callback_is_not_lost(nes, monkeypatch):
    env = nes()
    env.reset()

    class Interrupting:
        def get(self, button, default):  # Called while the core reads the controllers.
            signal.default_int_handler(signal.SIGINT, None)

    hook = sys.unraisablehook
    monkeypatch.setattr(libretro, "_PAD_ANSWERS", [Interrupting()])
    with pytest.raises(KeyboardInterrupt):
        env.step(0)
    assert sys.unraisablehook is hook


def test_a_core_that_skips_drawing_still_shows_the_frames_at_an_early_end(nes, monkeypatch):
    plain = nes()
    draw, undrawn = libretro._FrontEnd._video_refresh, []

    def draw_on_request(front, at, *sizes):  # FCEUmm, made to behave as QuickNES does.
        front.asked_whether_to_draw = True
        undrawn.append(not front.draw)
        draw(front, at if front.draw else None, *sizes)

    monkeypatch.setattr(libretro._FrontEnd, "_video_refresh", draw_on_request)
    skipping = nes()
    for frames in (4, 5, 7):
        plain.reset(seed=0)
        skipping.reset(seed=0)
        assert trace(skipping, random_actions(400), frames) == trace(plain, random_actions(400), frames)
    assert np.mean(undrawn) > 0.5
