"""The registry records of the MetaDrive envs."""

from simdeck.envs.metadrive.continuous.record import RECORD as CONTINUOUS
from simdeck.envs.metadrive.driving_task.record import RECORD as DRIVING_TASK
from simdeck.envs.metadrive.macro.record import RECORD as MACRO
from simdeck.envs.metadrive.multi.record import RECORD as MULTI
from simdeck.envs.metadrive.scenario.record import RECORD as SCENARIO

RECORDS = {
    "md_macro": MACRO,
    "metadrive": CONTINUOUS,
    "metadrive_multi": MULTI,
    "metadrive_scenario": SCENARIO,
    "drive_metadrive": DRIVING_TASK,
}
