"""The registry record of `metadrive_multi`."""

from dataclasses import replace

from simdeck.envs.metadrive.common import METADRIVE_ENGINE
from simdeck.envs.metadrive.multi.options import MultiOptions
from simdeck.registry import Engine, EnvRecord

_PACKAGE = "simdeck.envs.metadrive.multi"
_DRIVERS = "simdeck.envs.metadrive.continuous"


def _refine_engine(engine: Engine, options: MultiOptions) -> Engine:
    """A batch cannot call a user's reward. MetaDrive deals out parking spaces in the order of a set."""
    return replace(
        engine, batch=None if options.reward else engine.batch, deterministic=options.scene != "parking_lot"
    )


RECORD = EnvRecord(
    target=f"{_PACKAGE}.env:MetaDriveMultiEnv",
    options=MultiOptions,
    summary="MetaDrive's multi-agent scenes: tens of cars at a junction, each with its own agent.",
    engines=(METADRIVE_ENGINE, Engine(name="native", batch=f"{_PACKAGE}.native.simulator:NativeBatch")),
    refine_engine=_refine_engine,
    policies={"scripted": f"{_DRIVERS}.scripted:LanePolicy", "expert": f"{_DRIVERS}.expert:ExpertPolicy"},
    measures={
        **{name: f"{name}_rate" for name in ("success", "crash", "out_of_road", "timeout")},
        "cost": "cost_per_trip",
        "trips": "trips",
    },
)
