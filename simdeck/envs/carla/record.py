"""What the registry knows of `carla_multi` without importing CARLA."""

from dataclasses import replace
from typing import Any

from simdeck.driving.task import options as task_options
from simdeck.driving.task.rules import MEASURES
from simdeck.envs.carla.driving_task.options import CarlaTaskOptions
from simdeck.envs.carla.hazards.kinds import KINDS as HAZARD_KINDS
from simdeck.envs.carla.hazards.kinds import count_keys
from simdeck.envs.carla.options import CarlaOptions
from simdeck.envs.carla.scenarios.actor_specs import actor_specs, all_scenarios
from simdeck.envs.carla.sensors.options import KINDS
from simdeck.registry import Engine, EnvRecord, Measure, Requirements

_CLIENT = Requirements(modules=("carla",), packages=("carla==0.9.16",), python=">=3.11,<3.13", extra="carla")
_STANDIN = replace(_CLIENT, modules=("carla", "msgpack"), packages=(*_CLIENT.packages, "msgpack>=1"))
_ENGINES = (
    Engine(name="launch", requires=_CLIENT, needs_program="CARLA", deterministic=False),
    Engine(name="attach", requires=_CLIENT, needs_program="CARLA", deterministic=False),
    Engine(name="standin", requires=_STANDIN),
)
_HAZARDS = {key: Measure(key) for key in count_keys(HAZARD_KINDS)}
_NATIVE = Engine(name="native", requires=_CLIENT, batch="simdeck.envs.carla.batch:CarlaBatch")


def _refine(engine: Engine, options: CarlaOptions) -> Engine:
    if engine.batch and not _fits_a_batch(options):
        engine = replace(engine, batch=None)
    if options.autopilot == "traffic_manager":  # Any world's tick steps every manager in the process.
        private = options.engine != "attach" and not options.server.exposed
        engine = replace(engine, envs_per_process=1, deterministic=False, private_network=private)
    if any(actor.driver == "keyboard" for actor in options.actors.values()):
        needs = engine.requires
        needs = replace(needs, modules=(*needs.modules, "pygame"), packages=(*needs.packages, "pygame>=2.5"))
        engine = replace(engine, requires=needs, envs_per_process=1, deterministic=False)
    return engine if options.sync_server else replace(engine, deterministic=False)


def _fits_a_batch(options: CarlaOptions) -> bool:
    """In a batch all the agents of an env end together, so it can have only one, and no work of its own."""
    specs = actor_specs(options).values()
    agent, *others = (spec for spec in specs if spec.is_agent)
    has_own_sensors = any(sensor.type not in KINDS for spec in specs for sensor in spec.all_sensors.values())
    has_own_work = any(
        spec.log_images or spec.log_measurements or spec.driver == "keyboard" for spec in specs
    )
    return agent.moves and agent.driver == "agent" and not (others or has_own_sensors or has_own_work)


def _episode_options(options: CarlaOptions, episode: int) -> dict[str, Any] | None:
    if options.scenario_order == "random":
        return None
    scenarios = all_scenarios(options)
    return {"scenario": str(scenarios[episode % len(scenarios)].name)}


def _task_episode_options(options: CarlaTaskOptions, episode: int) -> dict[str, Any] | None:
    is_random = dict(options)["scenario_order"] == "random"
    return None if is_random else _episode_options(options.of_simulator(), episode)


RECORDS = {
    "carla_multi": EnvRecord(
        target="simdeck.envs.carla.env:CarlaMultiEnv",
        options=CarlaOptions,
        summary="Cars, bikes, pedestrians and traffic lights as agents in CARLA.",
        engines=(*_ENGINES, _NATIVE),
        refine_engine=_refine,
        episode_options=_episode_options,
        policies={"scripted": "simdeck.envs.carla.scripted:ScriptedDriver"},
        commands={
            "convert": "simdeck.envs.carla.cli:convert",
            "carla-check": "simdeck.envs.carla.cli:carla_check",
        },
        doctor="simdeck.envs.carla.doctor:findings",
        log_option="log_dir",
        measures={
            "success": Measure("reached_goal", share=True),
            "crash": Measure("collided", share=True),  # It stays true after the first contact.
            **MEASURES,
            **_HAZARDS,
        },
    ),
    "drive_carla": EnvRecord(
        target="simdeck.envs.carla.driving_task.env:CarlaDrivingTask",
        options=CarlaTaskOptions,
        summary="The driving task that drive_metadrive has too, in a CARLA town.",
        engines=(*_ENGINES, replace(_NATIVE, batch="simdeck.driving.task.env:TaskBatch")),
        episode_options=_task_episode_options,
        policies=task_options.POLICIES,
        measures=task_options.MEASURES | _HAZARDS,
    ),
}
