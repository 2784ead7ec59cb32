"""The native engine against MetaDrive."""

import numpy as np
import pytest

from simdeck.driving.physics.models import EGO_MODEL, TRAFFIC_MODELS
from tests.envs.metadrive.helpers import cars


@pytest.mark.parametrize("options", [{}, {"map": "CrX", "lane_num": 3, "traffic_mode": "trigger"}])
def test_native_cars_stay_close_to_metadrives_under_the_same_random_actions(fast, real, options):
    envs = [make(traffic_density=0.15, **options) for make in (fast, real)]
    rng, gaps_m = np.random.default_rng(0), []
    for seed in range(2):
        for env in envs:
            env.reset(seed=seed, options={"map_seed": seed})
        for action in rng.integers(5, size=10):
            ours, theirs = (env.step(action) for env in envs)
            assert ours[1:4] == pytest.approx(theirs[1:4], abs=0.01)
            first, second = (cars(env, all_rows=True) for env in envs)
            gaps_m += np.hypot(first["x"] - second["x"], first["y"] - second["y"]).tolist()
            assert gaps_m[-len(first)] < 0.5
            if ours[2]:
                break
    assert np.quantile(gaps_m, 0.9) < 1  # Trucks bounce a little differently when dropped.


def test_the_vehicles_figures_are_metadrives(real):
    real()
    from metadrive.component.vehicle.vehicle_type import vehicle_type

    for model in (EGO_MODEL, *TRAFFIC_MODELS):
        theirs = vehicle_type[model.name]
        drawn = theirs.PARAMETER_SPACE.spaces
        assert (model.tyre_radius_m, model.half_track_m) == (
            theirs.TIRE_RADIUS,
            theirs.LATERAL_TIRE_TO_CENTER,
        )
        for name, ours in {
            "max_engine_force": model.engine_force,
            "max_brake_force": model.brake_force,
            "max_steering": (model.max_steering_deg,) * 2,
        }.items():
            assert sorted([drawn[name].low.item(), drawn[name].high.item()]) == list(ours)
