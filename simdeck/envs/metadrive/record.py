"""What the registry knows of the MetaDrive envs."""

from simdeck.envs.metadrive.options import ContinuousOptions, MacroOptions
from simdeck.registry import Engine, EnvRecord, Requirements

_METADRIVE = Engine(
    name="metadrive",
    requires=Requirements(
        modules=("metadrive",),
        packages=("metadrive-simulator==0.4.3",),
        python=">=3.11,<3.12",
        extra="metadrive",
    ),
    envs_per_process=1,
)
_MEASURES = {
    "success": "arrive_dest",
    "crash": "crash",
    "out_of_road": "out_of_road",
    "cost": "total_cost",
    "distance_m": "distance_m",
}

RECORDS = {
    "md_macro": EnvRecord(
        target="simdeck.envs.metadrive.macro.env:MetaDriveMacroEnv",
        options=MacroOptions,
        summary="Driving in MetaDrive with five macro actions and a top-down view.",
        engines=(_METADRIVE, Engine(name="bullet")),
        policies={"scripted": "simdeck.envs.metadrive.macro.scripted:OvertakingPolicy"},
        measures=_MEASURES,
    ),
    "metadrive": EnvRecord(
        target="simdeck.envs.metadrive.continuous.env:MetaDriveContinuousEnv",
        options=ContinuousOptions,
        summary="MetaDrive's own env: steering and throttle, from lidar and state.",
        engines=(_METADRIVE,),
        measures=_MEASURES,
    ),
}
