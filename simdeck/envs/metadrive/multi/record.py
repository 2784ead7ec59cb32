"""The registry record of `metadrive_multi`."""

from dataclasses import replace

from simdeck.envs.metadrive.common import METADRIVE_ENGINE
from simdeck.envs.metadrive.multi.options import MultiOptions
from simdeck.registry import Engine, EnvRecord, Measure

_PACKAGE = "simdeck.envs.metadrive.multi"
_DRIVERS = "simdeck.envs.metadrive.continuous"


def _refine_engine(engine: Engine, options: MultiOptions) -> Engine:
    """Unmended, MetaDrive deals out parking spaces in the order of a set."""
    return replace(engine, deterministic=options.mend_parking or options.scene != "parking_lot")


RECORD = EnvRecord(
    target=f"{_PACKAGE}.env:MetaDriveMultiEnv",
    options=MultiOptions,
    summary="MetaDrive's multi-agent scenes: tens of cars at a junction, each with its own agent.",
    engines=(METADRIVE_ENGINE, Engine(name="native", batch=f"{_PACKAGE}.batch:MultiBatch")),
    refine_engine=_refine_engine,
    policies={"scripted": f"{_DRIVERS}.scripted:LanePolicy", "expert": f"{_DRIVERS}.expert:ExpertPolicy"},
    measures={
        **{
            name: Measure(f"{name}_rate", share=True, per="trips")
            for name in ("success", "crash", "out_of_road", "timeout")
        },
        "cost": Measure("cost_per_trip", per="trips"),
        "trips": Measure("trips"),
    },
)
