"""A step of `make("nes_rom")` against stable-retro, on Debian's efp and on simdeck's own game.

Three contenders take turns in one process. In a turn each goes back to the same saved state and plays
the same 25 random actions, of four frames each; the figures compare the median turns, by the wall clock.

- simdeck: the preset as shipped, with its reward and `info`.
- bare: stable-retro's emulator, with no picture fetched and no reward.
- stock: stable-retro's env under Gymnasium's own wrappers for the preset's job: skip with a maximum,
  grey, area resize and crop.
"""

import gzip
import json
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

import gymnasium
import numpy as np
import stable_retro
from gymnasium import wrappers

import simdeck
from benchmarks.timing import Figure, interleave

ROMS = {
    "efp": Path("/usr/share/nes/efp.nes"),
    "catch": Path(simdeck.__file__).parent / "envs" / "nes" / "games" / "catch.nes",
}
STEPS, SKIP, ROUNDS = 25, 4, 200  # No game of catch is lost in so few steps.


def measure() -> Iterator[Figure]:
    for name, rom in ROMS.items():
        with tempfile.TemporaryDirectory() as folder:
            seconds = _race(rom, Path(folder))
        yield Figure(f"{name}: a step of nes_rom", seconds["simdeck"] / STEPS * 1e6, "us")
        cost, speed = seconds["simdeck"] / seconds["bare"], seconds["stock"] / seconds["simdeck"]
        yield Figure(f"{name}: its cost over four bare frames of stable-retro", cost, at_most=1.4)
        yield Figure(f"{name}: its speed over stable-retro under stock wrappers", speed, at_least=2.3)


def _race(rom: Path, folder: Path) -> dict[str, float]:
    ours = simdeck.make("nes_rom", overrides=[f"env.rom={rom}"])
    actions = np.random.default_rng(0).integers(ours.action_space.n, size=STEPS).tolist()
    ours.reset(seed=0)
    start = ours.unwrapped.snapshot()
    stock = _stock_env(rom, ours.unwrapped.game, start.machine, folder)
    emulator = stock.unwrapped.em
    meanings = [meaning.upper().split("+") for meaning in ours.unwrapped.get_action_meanings()]
    masks = [np.isin(np.array(stock.unwrapped.buttons, str), held).astype(np.uint8) for held in meanings]

    def play_ours() -> None:
        ours.reset(options={"state": start})
        for action in actions:
            ours.step(action)

    def play_bare() -> None:
        emulator.set_state(start.machine)
        for action in actions:
            emulator.set_button_mask(masks[action], 0)
            for _ in range(SKIP):
                emulator.step()

    def play_stock() -> None:
        stock.reset()
        for action in actions:
            stock.step(masks[action])

    with ours, stock:
        assert stock.reset()[0].shape == ours.observation_space.shape
        return interleave({"simdeck": play_ours, "bare": play_bare, "stock": play_stock}, ROUNDS)


def _stock_env(rom: Path, game, state: bytes, folder: Path) -> gymnasium.Env:
    """stable-retro on the same ROM and variables, with a reward from the same one."""
    integration = folder / f"{game.name}-Nes"
    integration.mkdir()
    shutil.copy(rom, integration / "rom.nes")
    (integration / "Start.state").write_bytes(gzip.compress(state))
    info = {
        name: {"address": each.address, "type": f"<u{each.size}"} for name, each in game.variables.items()
    }
    (integration / "data.json").write_text(json.dumps({"info": info}))
    reward = {"variables": {name: {"reward": 1} for name in game.reward}}
    (integration / "scenario.json").write_text(json.dumps({"reward": reward}))
    stable_retro.data.Integrations.add_custom_path(str(folder))
    custom = stable_retro.data.Integrations.CUSTOM_ONLY
    env = stable_retro.make(integration.name, "Start", inttype=custom, render_mode=None)
    env = wrappers.GrayscaleObservation(wrappers.MaxAndSkipObservation(env, SKIP))
    env = wrappers.ResizeObservation(env, (73, 64))
    space = gymnasium.spaces.Box(0, 255, (60, 64, 1), np.uint8)
    return wrappers.TransformObservation(env, lambda frame: frame[8:-5, :, None], space)
