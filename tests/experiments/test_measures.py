"""A run and a training's curve read each measure as the env's record declares it."""

from contextlib import closing

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

from simdeck import ENV_REGISTRY, load_config
from simdeck.core.measures import mean_measures
from simdeck.experiments.run import run
from simdeck.experiments.training.games import GameMeans
from simdeck.integrations.rows import Rows
from simdeck.registry import EnvRecord, Measure


class Bumps(gymnasium.Env):
    """Four steps that cost 1, 2, 3 and 4. It is hit in the second step of every other episode."""

    observation_space = action_space = spaces.Discrete(1)
    episodes = 0

    def reset(self, *, seed=None, options=None):
        self.steps, self.episodes = 0, self.episodes + 1
        return 0, {"cost": 100.0, "hit": True}

    def step(self, action):
        self.steps += 1
        hit = self.steps == 2 and self.episodes % 2 == 1
        return 0, 0.0, self.steps == 4, False, {"cost": float(self.steps), "hit": hit, "kills": 0}


MEASURES = {
    "hit": Measure("hit", share=True, over="any"),
    "cost": Measure("cost", over="sum"),
    "last_cost": "cost",
    "kills": Measure("kills"),
    "absent": Measure("absent", over="any"),
}
EXPECTED = {"hit": 0.5, "cost": 10, "last_cost": 4, "kills": 0}


@pytest.fixture(autouse=True)
def _bumps(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(ENV_REGISTRY._known(), "bumps", EnvRecord(target=Bumps, measures=MEASURES))


def test_a_run_reads_a_measure_from_the_last_step_or_from_all_of_them():
    assert run("bumps", ["run.episodes=4"]).summary["measures"] == EXPECTED


def test_a_count_that_happens_to_be_0_is_no_share():
    assert run("bumps", ["run.episodes=4"]).summary["measure_intervals"]["kills"] == [0, 0]


def test_a_trainings_curve_reads_measures_as_a_run_does():
    config = load_config("bumps", ["vector.num_envs=2", "vector.executor=serial"])
    games = GameMeans((), config.record.declared_measures)
    with closing(Rows(config)) as rows:
        rows.reset(seed=0)
        for _ in range(16):
            games.add(rows.step(np.zeros(2, int)))
    assert games.take_point()["measures"] == EXPECTED


def test_agents_are_weighted_by_what_their_measure_is_a_mean_over():
    measures = {"success": Measure("rate", share=True, per="trips"), "trips": Measure("trips")}
    agents = [{"success": 1.0, "trips": 1}, {"success": 0.0, "trips": 3}]
    assert mean_measures(agents, measures) == {"success": 0.25, "trips": 2}


def test_a_parked_car_does_not_share_in_the_success_of_the_others():
    settings = {
        "episodes": 1,
        "policy": {"agent_0": "constant", "others": "scripted"},
        "policy_options": {"agent_0": {"action": [0.0, -1.0]}},
    }
    env = {"engine": "native", "num_agents": 6, "max_steps": 300}
    summary = run({"extends": "metadrive_roundabout", "env": env, "run": settings}).summary
    seats = [
        {name: each["value"] for name, each in agent["measures"].items()}
        for agent in summary["agents"].values()
    ]
    assert seats[0]["success"] == 0 < summary["measures"]["success"]
    arrivals, trips = sum(s["success"] * s["trips"] for s in seats), sum(s["trips"] for s in seats)
    assert summary["measures"]["success"] == pytest.approx(arrivals / trips)


def test_a_way_of_reading_that_does_not_exist_is_refused():
    with pytest.raises(ValueError, match="last, any, sum"):
        Measure("cost", over="max")
