"""The registry record of `metadrive`."""

from simdeck.envs.metadrive.common import MEASURES, METADRIVE_ENGINE
from simdeck.envs.metadrive.continuous.options import ContinuousOptions
from simdeck.registry import Engine, EnvRecord, Measure

_PACKAGE = "simdeck.envs.metadrive.continuous"

RECORD = EnvRecord(
    target=f"{_PACKAGE}.env:MetaDriveContinuousEnv",
    options=ContinuousOptions,
    summary="MetaDrive's own env: steering and throttle, from lidar and state.",
    engines=(METADRIVE_ENGINE, Engine(name="native", batch=f"{_PACKAGE}.batch:ContinuousBatch")),
    policies={"scripted": f"{_PACKAGE}.scripted:LanePolicy", "expert": f"{_PACKAGE}.expert:ExpertPolicy"},
    measures=MEASURES | {"route_completion": Measure("route_completion")},
)
