"""What the registry knows of the NES backend."""

from dataclasses import replace

from simdeck.core.info_keys import COST
from simdeck.envs.nes.game import Game
from simdeck.envs.nes.options import NesOptions
from simdeck.envs.nes.rules import fits_kernels
from simdeck.registry import Engine, EnvRecord, Measure, Requirements

STABLE_RETRO = Requirements(modules=("stable_retro",), packages=("stable-retro>=1.0.1",), extra="nes")
NES_PY = Requirements(modules=("nes_py",), packages=("nes-py>=9",), python=">=3.13,<3.14", extra="nes-py")
NATIVE = Engine(
    name="native",
    fuse="simdeck.envs.nes.native.fused:fuse",
    batch="simdeck.envs.nes.native.batch:NativeBatch",
)


def _refine_engine(engine: Engine, options: NesOptions) -> Engine:
    if isinstance(options.game, Game) and not fits_kernels(options.game):
        engine = replace(engine, fuse=None, batch=None)
    # A core of the user's own needs no stable-retro.
    return replace(engine, requires=Requirements()) if options.core else engine


RECORD = EnvRecord(
    target="simdeck.envs.nes.env:NesEnv",
    options=NesOptions,
    summary="Any NES ROM, or simdeck's own game.",
    engines=(Engine(name="libretro", requires=STABLE_RETRO), Engine(name="nes-py", requires=NES_PY), NATIVE),
    refine_engine=_refine_engine,
    measures={"cost": Measure(COST, over="sum")},
    commands={"nes": "simdeck.envs.nes.cli:app"},
    policies={"scripted": "simdeck.envs.nes.scripted:CatchPolicy"},
)
RECORDS = {"nes": RECORD}
