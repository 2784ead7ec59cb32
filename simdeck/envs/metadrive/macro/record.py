"""The registry record of `md_macro`."""

from simdeck.envs.metadrive.common import MEASURES, METADRIVE_ENGINE
from simdeck.envs.metadrive.macro.options import MacroOptions
from simdeck.registry import Engine, EnvRecord

RECORD = EnvRecord(
    target="simdeck.envs.metadrive.macro.env:MetaDriveMacroEnv",
    options=MacroOptions,
    summary="Driving in MetaDrive with five macro actions and a top-down view.",
    engines=(METADRIVE_ENGINE, Engine(name="bullet")),
    policies={"scripted": "simdeck.envs.metadrive.macro.scripted:OvertakingPolicy"},
    measures=MEASURES,
)
