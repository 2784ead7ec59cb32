"""The registry record of `md_macro`."""

from dataclasses import replace

from simdeck.envs.metadrive.common import MEASURES, METADRIVE_ENGINE
from simdeck.envs.metadrive.macro.options import MacroOptions
from simdeck.registry import Engine, EnvRecord

_PACKAGE = "simdeck.envs.metadrive.macro"


def _refine_engine(engine: Engine, options: MacroOptions) -> Engine:
    """A film needs Python after every step of every env."""
    return replace(engine, batch=None) if options.render_mode == "rgb_array_list" else engine


RECORD = EnvRecord(
    target=f"{_PACKAGE}.env:MetaDriveMacroEnv",
    options=MacroOptions,
    summary="Driving in MetaDrive with five macro actions and a top-down view.",
    engines=(
        METADRIVE_ENGINE,
        Engine(name="native", batch=f"{_PACKAGE}.batch:MacroBatch"),
    ),
    refine_engine=_refine_engine,
    policies={"scripted": f"{_PACKAGE}.scripted:OvertakingPolicy"},
    video_mode="rgb_array_list",
    measures=MEASURES,
)
