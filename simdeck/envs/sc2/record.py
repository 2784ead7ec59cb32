"""What the registries know of StarCraft II."""

from dataclasses import replace

from simdeck.envs.sc2.options import DiscreteOptions, SC2MultiOptions, SC2Options
from simdeck.envs.sc2.smac.options import SmacOptions, SmacV2Options
from simdeck.registry import Engine, EnvRecord, Measure, Record, Requirements

_REQUIRES = Requirements(
    modules=("s2clientprotocol", "websockets", "mpyq"),
    packages=("pys2clientprotocol>=1.0.2", "websockets>=15", "mpyq>=0.2.5"),
    extra="sc2",
)
_SINGLE = EnvRecord(
    target="simdeck.envs.sc2.env:SC2Env",
    options=SC2Options,
    summary="StarCraft II against the built-in bot, with DI-star's observations and actions.",
    engines=(
        Engine(name="launch", requires=_REQUIRES, needs_program="StarCraft II"),
        Engine(name="attach", requires=_REQUIRES, needs_program="StarCraft II", envs_per_process=1),
        Engine(name="standin", requires=_REQUIRES),
    ),
    policies={"scripted": "simdeck.envs.sc2.scripted:FocusFire"},
    measures={"win": Measure("win", share=True), "battle_score": Measure("battle_score")},
    wrappers=("sc2_discrete",),
)
_SMAC = EnvRecord(
    target="simdeck.envs.sc2.smac.env:SmacEnv",
    options=SmacOptions,
    summary="SMAC's battles in StarCraft II, with an agent for each unit.",
    engines=(*_SINGLE.engines, Engine(name="native", batch="simdeck.envs.sc2.smac.batch:SmacBatch")),
    policies={"scripted": "simdeck.envs.sc2.smac.scripted:FocusWeakest"},
    measures={
        "won": Measure("won", share=True),
        "dead_allies": Measure("dead_allies"),
        "dead_enemies": Measure("dead_enemies"),
    },
    pymarl_name="sc2",
)

RECORDS = {
    "sc2": replace(
        _SINGLE,
        commands={"sc2": "simdeck.envs.sc2.cli:app"},
        doctor="simdeck.envs.sc2.doctor:faults",
    ),
    "sc2_multi": replace(
        _SINGLE,
        target="simdeck.envs.sc2.env:SC2MultiEnv",
        options=SC2MultiOptions,
        summary="StarCraft II for two agents, with DI-star's observations and actions.",
    ),
    "smac": _SMAC,
    "smacv2": replace(
        _SMAC,
        target="simdeck.envs.sc2.smac.env:SmacV2Env",
        options=SmacV2Options,
        summary="SMACv2's battles in StarCraft II, with random teams and starts.",
        pymarl_name="sc2wrapped",
    ),
}
WRAPPERS = {
    "sc2_discrete": Record(
        target="simdeck.envs.sc2.discrete:DiscreteArmy",
        options=DiscreteOptions,
        summary="For sc2 and sc2_multi: six orders for the whole army, and a vector observation.",
    )
}
