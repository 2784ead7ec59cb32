"""The registry record of `metadrive_scenario`."""

from typing import Any

from simdeck.envs.metadrive.common import MEASURES, METADRIVE_ENGINE
from simdeck.envs.metadrive.scenario.options import ScenarioOptions
from simdeck.registry import Engine, EnvRecord, Measure

_PACKAGE = "simdeck.envs.metadrive.scenario"


def _episode_options(options: ScenarioOptions, episode: int) -> dict[str, Any] | None:
    if not options.sequential_seed:
        return None
    from simdeck.envs.metadrive.scenario.dataset import scene_in_turn

    return {"scenario": scene_in_turn(options, episode)}


RECORD = EnvRecord(
    target=f"{_PACKAGE}.env:MetaDriveScenarioEnv",
    options=ScenarioOptions,
    summary="MetaDrive's ScenarioEnv: recorded scenes from Waymo, nuScenes or your own.",
    engines=(METADRIVE_ENGINE, Engine(name="native", batch=f"{_PACKAGE}.env:ScenarioBatch")),
    episode_options=_episode_options,
    policies={"scripted": f"{_PACKAGE}.policies:PathDriver", "replay": f"{_PACKAGE}.policies:LogFollower"},
    measures={
        **MEASURES,
        **{key: Measure(key) for key in ("route_completion", "path_distance_m", "log_distance_m")},
        "red_light": Measure("red_light", share=True, over="any"),
    },
)
