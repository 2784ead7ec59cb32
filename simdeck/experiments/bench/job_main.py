"""The program of a job's own process. It reads the job from one file, and writes the result to another."""

import pickle
import sys
import traceback
from pathlib import Path

from simdeck.errors import BadResultError, ConfigError, SimulatorError, UnavailableError
from simdeck.experiments.bench.jobs import Job, JobResult, TrainJob
from simdeck.experiments.bench.measure import measure
from simdeck.experiments.bench.sweeps import train_seed


def do(job: Job) -> JobResult:
    """Do the job. What goes wrong becomes the result's cause."""
    try:
        return train_seed(job) if isinstance(job, TrainJob) else measure(job)
    except UnavailableError as error:
        return JobResult("unavailable", str(error))
    except (BadResultError, ConfigError, SimulatorError, OSError) as error:
        return JobResult("failed", str(error))
    except Exception as error:
        where = "".join(traceback.format_tb(error.__traceback__, limit=-3))
        return JobResult("failed", "".join(traceback.format_exception_only(error)) + where)


if __name__ == "__main__":
    job_file, result_file = map(Path, sys.argv[1:])
    given: Job = pickle.loads(job_file.read_bytes())
    sys.path += [entry for entry in given.import_path if entry not in sys.path]
    result_file.write_bytes(pickle.dumps(do(given)))
