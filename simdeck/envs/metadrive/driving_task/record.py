"""The registry record of `drive_metadrive`."""

from simdeck.driving.task.options import MEASURES, POLICIES
from simdeck.envs.metadrive.common import METADRIVE_ENGINE
from simdeck.envs.metadrive.driving_task.options import MetaDriveTaskOptions
from simdeck.registry import Engine, EnvRecord

RECORD = EnvRecord(
    target="simdeck.envs.metadrive.driving_task.env:MetaDriveDrivingTask",
    options=MetaDriveTaskOptions,
    summary="The driving task that drive_carla has too, on MetaDrive's maps.",
    engines=(METADRIVE_ENGINE, Engine(name="native", batch="simdeck.driving.task.env:TaskBatch")),
    policies=POLICIES,
    measures=MEASURES,
)
