"""The registry record of `metadrive`."""

from simdeck.envs.metadrive.common import MEASURES, METADRIVE_ENGINE
from simdeck.envs.metadrive.continuous.options import ContinuousOptions
from simdeck.registry import EnvRecord

RECORD = EnvRecord(
    target="simdeck.envs.metadrive.continuous.env:MetaDriveContinuousEnv",
    options=ContinuousOptions,
    summary="MetaDrive's own env: steering and throttle, from lidar and state.",
    engines=(METADRIVE_ENGINE,),
    measures=MEASURES,
)
