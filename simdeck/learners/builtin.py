"""The records of the learners that ship with simdeck. Reading them imports no library."""

from gymnasium.spaces import Box, Discrete, MultiBinary, MultiDiscrete

from simdeck.learners.own.options import PPOOptions, QMIXOptions
from simdeck.libraries import DING, SB3, TORCH
from simdeck.registry.learners import Ability, Algorithm, LearnerRecord
from simdeck.registry.records import Requirements

_CONTRIB = Requirements(modules=("sb3_contrib",), extra="train")
_ANY = (Discrete, Box, MultiDiscrete, MultiBinary)
_OWN: tuple[Ability, ...] = ("cost_limit", "groups", "count")

SB3_ALGORITHMS = {
    "ppo": ("stable_baselines3:PPO", Algorithm(actions=_ANY)),
    "dqn": ("stable_baselines3:DQN", Algorithm(stochastic=False)),
    "a2c": ("stable_baselines3:A2C", Algorithm(actions=_ANY)),
    "sac": ("stable_baselines3:SAC", Algorithm(actions=(Box,))),
    "td3": ("stable_baselines3:TD3", Algorithm(actions=(Box,), stochastic=False)),
    "ddpg": ("stable_baselines3:DDPG", Algorithm(actions=(Box,), stochastic=False)),
    "maskable_ppo": (
        "sb3_contrib:MaskablePPO",
        Algorithm(actions=(Discrete, MultiDiscrete, MultiBinary), requires=_CONTRIB),
    ),
    "recurrent_ppo": ("sb3_contrib:RecurrentPPO", Algorithm(actions=_ANY, requires=_CONTRIB)),
    "trpo": ("sb3_contrib:TRPO", Algorithm(actions=_ANY, requires=_CONTRIB)),
    "qrdqn": ("sb3_contrib:QRDQN", Algorithm(stochastic=False, requires=_CONTRIB)),
    "tqc": ("sb3_contrib:TQC", Algorithm(actions=(Box,), requires=_CONTRIB)),
    "crossq": ("sb3_contrib:CrossQ", Algorithm(actions=(Box,), requires=_CONTRIB)),
    "ars": ("sb3_contrib:ARS", Algorithm(actions=(Discrete, Box), stochastic=False, requires=_CONTRIB)),
}
"""For each name, the class's import path and what is declared of it."""


def records() -> dict[str, LearnerRecord]:
    return {
        "simdeck": LearnerRecord(
            target="simdeck.learners.own.ppo:PPO",
            summary="simdeck's own, on torch.",
            options=PPOOptions,
            algorithms={
                "ppo": Algorithm(actions=_ANY, takes=_OWN),
                "mappo": Algorithm(actions=_ANY, takes=_OWN, uses_state=True),
                "qmix": Algorithm(
                    stochastic=False,
                    takes=("count",),
                    uses_state=True,
                    target="simdeck.learners.own.qmix:QMIX",
                    options=QMIXOptions,
                ),
            },
            requires=TORCH,
            input="raw",
            distributions=("torch",),
        ),
        "sb3": LearnerRecord(
            target="simdeck.learners.sb3.learner:SB3Learner",
            summary="Stable-Baselines3 and sb3-contrib.",
            algorithms={name: algorithm for name, (_, algorithm) in SB3_ALGORITHMS.items()},
            imported_algorithm=Algorithm(actions=_ANY),
            requires=SB3,
            input="byte_images",
            distributions=("torch", "stable-baselines3", "sb3-contrib"),
        ),
        "ding": LearnerRecord(
            target="simdeck.learners.ding.learner:DingLearner",
            summary="DI-engine.",
            algorithms={
                "ppo": Algorithm(actions=(Discrete, Box)),
                "dqn": Algorithm(stochastic=False),
                "sac": Algorithm(actions=(Box,)),
            },
            requires=DING,
            distributions=("torch", "di-engine"),
        ),
    }
