"""A sweep on a Ray cluster of two nodes, of which one is lost."""

import json
import subprocess
import sys

import psutil
import pytest

from simdeck.experiments.bench.results import read_results
from tests.vector.support import eventually, is_gone

pytestmark = [pytest.mark.ray, pytest.mark.train, pytest.mark.slow]
STEPS = 20_480
TRAINING = {
    "env": {"type": "gymnasium", "id": "CartPole-v1"},
    "vector": {"num_envs": 4, "executor": "serial"},
    "train": {"steps": STEPS, "checkpoint_every": 2048, "hyperparameters": {"n_steps": 64}},
}


@pytest.fixture
def cluster():
    from ray.cluster_utils import Cluster

    small = {"object_store_memory": 100 * 2**20}
    nodes = Cluster(initialize_head=True, head_node_args={"num_cpus": 0, "include_dashboard": False, **small})
    try:
        yield nodes, [nodes.add_node(num_cpus=1, **small) for _ in range(2)]
    finally:
        nodes.shutdown()


def test_the_other_node_goes_on_with_a_lost_nodes_training(cluster, tmp_path):
    nodes, (lost, _) = cluster
    sweep = {"train": True, "configs": {"pole": TRAINING}, "seeds": [0, 1], "episodes": 2}
    (tmp_path / "sweep.json").write_text(json.dumps(sweep))
    command = [sys.executable, "-m", "simdeck", "bench", "sweep.json", "--out", "out", "--ray", nodes.address]
    with subprocess.Popen(command, cwd=tmp_path) as bench:
        try:
            eventually(lambda: len(list(tmp_path.glob("out/trainings/*/*/checkpoints"))) == 2, 200)
            assert not list(tmp_path.glob("out/trainings/*/*/summary.json"))
            (raylet,) = lost.all_processes["raylet"]
            family = psutil.Process(raylet.process.pid).children(recursive=True)
            trainings = [each.pid for each in family if "job_main" in " ".join(each.cmdline())]
            nodes.remove_node(lost, allow_graceful=False)
            eventually(lambda: all(map(is_gone, trainings)))
            assert (bench.wait(400), bool(trainings)) == (0, True)
        finally:
            bench.kill()
    trained = read_results(tmp_path / "out").cells[0].measurement.trainings
    assert [(each.seed, each.steps) for each in trained] == [(0, STEPS), (1, STEPS)]
    for each in trained:
        steps = [point.steps for point in each.curve if point.kind == "train"]
        assert steps == sorted(set(steps))
