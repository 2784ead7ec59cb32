"""A callback that logs a training to MLflow's local store, with its telemetry off. It needs `mlflow`.

    simdeck train nes_demo "train.callbacks=[examples/mlflow_tracking.py:log]"
    MLFLOW_ALLOW_FILE_STORE=true mlflow ui --backend-store-uri mlruns

The store is ./mlruns, unless MLFLOW_TRACKING_URI names another.
A resumed training goes on in the same MLflow run.
"""

import os
from functools import cache
from pathlib import Path

os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"  # MLflow reads it as it is imported.
os.environ.setdefault("MLFLOW_ALLOW_FILE_STORE", "true")

from mlflow import MlflowClient

from simdeck import load_config

EXPERIMENT = "simdeck"


def log(point):
    """Log one point of the curve, with metrics named such as `eval/mean_return`."""
    client, run_id = mlflow_run(Path(point["folder"]))
    by_agent = {f"mean_return/{agent}": mean for agent, mean in point.get("agent_mean_returns", {}).items()}
    for name, value in {"mean_return": point["mean_return"], **point.get("measures", {}), **by_agent}.items():
        client.log_metric(run_id, f"{point['kind']}/{name}", value, step=point["steps"])
    config = load_config(point["folder"]) if point["kind"] == "eval" else None
    if config and point["steps"] >= config.train.steps:
        client.set_terminated(run_id)


@cache
def mlflow_run(folder):
    """A client, and the id of this folder's MLflow run, which the folder keeps."""
    client = MlflowClient(os.environ.get("MLFLOW_TRACKING_URI") or Path("mlruns").resolve().as_uri())
    note = folder / "mlflow_run_id"
    if not note.exists():
        known = client.get_experiment_by_name(EXPERIMENT)
        experiment = known.experiment_id if known else client.create_experiment(EXPERIMENT)
        run_id = client.create_run(experiment, run_name=folder.name).info.run_id
        config = load_config(folder)
        chosen = {"env": config.env.type, "seed": config.seed, "algorithm": config.train.algorithm}
        for name, value in (chosen | config.train.hyperparameters).items():
            client.log_param(run_id, name, value)
        note.write_text(run_id)
    return client, note.read_text()
