"""Under every preset, finishing outscores crashing, idling and detours.

`scripted` plays an episode to its goal. Then the same episode is played again, and a bad habit takes over
at the start, half-way, or just before the goal. Finishing, however late, must outscore failing. A
crash must cost more than the run-up to it earned, and arriving late must not pay.
"""

from collections.abc import Callable
from contextlib import closing
from typing import NamedTuple

import numpy as np
import pytest
from gymnasium import spaces

import simdeck
from simdeck.core.actions import zero_action
from simdeck.envs.carla import actions as carla
from simdeck.envs.metadrive import Action
from simdeck.envs.sc2.actions import make_action
from simdeck.envs.sc2.discrete import Order
from simdeck.envs.sc2.smac.actions import FIRST_MOVE, STOP
from simdeck.experiments.policies import policy_factory
from simdeck.preset_files import PRESETS

DISCOUNT = 0.99  # Most learners' default.
TAKEOVERS = (0, 0.5, 0.9)
RUN_UP_STEPS = 10
CRASHES = ("crash", "collided", "out_of_road", "off_road")


class Turn(NamedTuple):
    """What a habit goes by."""

    good: object
    """What `scripted` would do."""
    space: spaces.Space
    observation: object
    info: dict
    step: int


def driving(speed_m_s, encode=lambda turn, steer, throttle: np.float32([steer, throttle]), steer_at=0):
    def steering(turn):
        return turn.good[steer_at] if isinstance(turn.space, spaces.Box) else turn.info["autopilot_steer"]

    def weave(turn):
        return encode(turn, np.clip(steering(turn) + (0.1 if turn.step % 40 < 20 else -0.1), -1, 1), 0)

    return {
        "waits": lambda turn: encode(turn, 0, -1),
        "never brakes": lambda turn: encode(turn, steering(turn), 1),
        "swerves": lambda turn: encode(turn, 0.3, 1),
        "circles": lambda turn: encode(turn, -1, 0.5 if speed_m_s(turn.info) < 3 else 0),
        "dawdles": lambda turn: encode(turn, steering(turn), -1) if turn.step % 40 < 10 else turn.good,
        "weaves": lambda turn: weave(turn) if speed_m_s(turn.info) > 3 and turn.step % 20 < 10 else turn.good,
    }


def carla_action(turn, steer, throttle):
    if isinstance(turn.space, spaces.Box):
        return np.float32([throttle, steer])
    if throttle > 0 and (abs(steer) < 0.3 or turn.step % 2):  # The sharp turns have no throttle.
        return (
            carla.FORWARD if abs(steer) < 0.02 else carla.FORWARD_RIGHT if steer > 0 else carla.FORWARD_LEFT
        )
    return carla.BRAKE if throttle < 0 else carla.RIGHT if steer > 0 else carla.LEFT


def always(**actions):
    return {name: lambda turn, action=action: action for name, action in actions.items()}


def runs_home(turn):
    if isinstance(turn.space, spaces.Discrete):
        return Order.RETREAT
    return make_action(
        "Move_pt", selected_units=turn.info["army"], target_location=turn.info["home_location"]
    )


def allowed(choose):
    return lambda turn: choose(turn) if turn.observation["action_mask"][choose(turn)] else turn.good


class Task(NamedTuple):
    """What finishing is in one env, and the ways to fail."""

    finished: Callable
    habits: dict
    quicker: tuple = ()
    """Overrides that leave the reward and the endings alone."""


STEERING = driving(lambda info: info["speed_kmh"] / 3.6)
DRIVE = Task(lambda info: info["success"], driving(lambda info: info["forward_speed"]))
BATTLE = Task(lambda info: info["win"], {"waits": lambda turn: zero_action(turn.space), "flees": runs_home})
TEAM = Task(
    lambda info: info["won"],
    {"waits": allowed(lambda turn: STOP), "circles": allowed(lambda turn: FIRST_MOVE + turn.step % 4)},
)
TASKS = {
    "metadrive": Task(lambda info: info["arrive_dest"] and not info["total_cost"], STEERING),
    "metadrive_multi": Task(lambda info: info["arrive_dest"], STEERING, ("env.num_agents=2",)),
    "md_macro": Task(
        lambda info: info["arrive_dest"],
        always(crawls=Action.SLOWER, speeds=Action.FASTER, holds=Action.IDLE)
        | {"weaves": lambda turn: (Action.LANE_LEFT, Action.LANE_RIGHT)[turn.step // 2 % 2]},
    ),
    "drive_metadrive": DRIVE,
    "drive_carla": DRIVE,
    "carla_multi": Task(
        lambda info: info["reached_goal"],
        driving(lambda info: info["forward_speed"], carla_action, steer_at=1),
        ("env.camera=none", "env.sensors=!delete", "env.send_measurements=true", "wrappers=[]"),
    ),
    "sc2": BATTLE,
    "sc2_multi": BATTLE,
    "smac": TEAM,
    "smacv2": TEAM,
    "nes": Task(lambda info: info["balls_left"] == 0 < info["lives"], always(waits=0, left=1, right=2)),
}


NO_GOAL = "a mini-game has a score and no goal, and needs StarCraft II"
UNPLAYED = {
    "nes_rom": "the reward is that of the user's game",
    **dict.fromkeys(
        (
            *("sc2_build_marines", "sc2_collect_mineral_shards", "sc2_collect_minerals_and_gas"),
            *("sc2_defeat_roaches", "sc2_defeat_zerglings_and_banelings"),
            *("sc2_find_and_defeat_zerglings", "sc2_move_to_beacon"),
        ),
        NO_GOAL,
    ),
}
QUICK = ("md_tactical", "metadrive_fast", "metadrive_safe", "sc2_train")


class Episode(NamedTuple):
    """One agent's episode, or its first trip."""

    rewards: list
    finished: bool
    crashed: bool

    def is_later_than(self, other):
        return len(self.rewards) > 1.1 * len(other.rewards)


def play(env, config, seed, habit=None, takeover=0):
    """The first agent's episode. The others play `scripted`, but for its team, which shares the habit."""
    task, many = TASKS[config.env.type], hasattr(env, "possible_agents")
    by_agent = (lambda value: value) if many else (lambda value: {None: value})
    observations, infos = map(by_agent, env.reset(seed=seed))
    agents = list(observations)
    first, team = agents[0], agents if config.env.type.startswith("smac") else agents[:1]
    space_of = {
        agent: (env.observation_space(agent), env.action_space(agent))
        if many
        else (env.observation_space, env.action_space)
        for agent in agents
    }
    policies = {agent: policy_factory(config)(agent, *space_of[agent]) for agent in agents}
    rewards = []
    while True:
        actions = {}
        for agent in env.agents if many else agents:
            actions[agent] = good = policies[agent].act(observations[agent], infos[agent])
            if habit and agent in team and len(rewards) >= takeover:
                actions[agent] = habit(
                    Turn(good, space_of[agent][1], observations[agent], infos[agent], len(rewards))
                )
        observations, earned, *ends, infos = map(by_agent, env.step(actions if many else actions[None]))
        rewards.append(earned[first])
        info = infos[first]
        if info.get("trip_ended") or any(ended[first] for ended in ends):
            finished = bool(task.finished(info))
            crashed = not finished and not ends[1][first] and any(info.get(key) for key in CRASHES)
            return Episode(rewards, finished, crashed)


def discounted(rewards):
    return float(np.dot(rewards, DISCOUNT ** np.arange(len(rewards))))


def complaints(config):
    """A line for each way in which a bad habit pays."""
    task = TASKS[config.env.type]
    with closing(simdeck.make(config)) as env:
        seed, good = next((seed, each) for seed in range(10) if (each := play(env, config, seed)).finished)
        played = {
            f"{name} from {share:.0%}": play(env, config, seed, habit, int(share * len(good.rewards)))
            for name, habit in task.habits.items()
            for share in TAKEOVERS
        }
    assert not all(each.finished for each in played.values()), "no habit failed, so nothing was compared"
    late = {name: each for name, each in played.items() if each.finished and each.is_later_than(good)}
    least = min(sum(each.rewards) for each in (good, *late.values()))
    for name, (rewards, finished, crashed) in played.items():
        if not finished and sum(rewards) >= least:
            yield f"{name} fails with {sum(rewards):.2f}, and an episode that finishes has {least:.2f}"
        if crashed and sum(rewards[-RUN_UP_STEPS:]) >= 0:
            yield f"{name} crashes, and its last steps earn {sum(rewards[-RUN_UP_STEPS:]):.2f}"
    for name, (rewards, _, _) in late.items():
        # Where a drive ends moves its return by a step's worth.
        if discounted(rewards) >= discounted(good.rewards) or sum(rewards) > 1.02 * sum(good.rewards):
            yield f"{name} is late with {sum(rewards):.2f}, and scripted has {sum(good.rewards):.2f}"


def config_of(source, request):
    config = simdeck.load_config(source, ["run.policy=scripted"])
    if config.env.options.get("observation") == "route":  # The script needs MetaDrive's own interface.
        own = ("observation", "discrete_action", "use_multi_discrete", "discrete_steering_dim")
        config = simdeck.load_config(config, [f"env.{name}=!delete" for name in own])
    overrides = list(TASKS[config.env.type].quicker)
    if config.engine.name == "metadrive":
        overrides.append("env.engine=native")
    elif config.engine.name == "launch":
        towns = request.getfixturevalue("test_data") / "carla" / "towns"
        overrides += ["env.engine=standin", f"env.maps_dir={towns}"]
    config = simdeck.load_config(config, overrides)
    if problem := config.engine.requires.problem():
        pytest.skip(problem)
    return config


@pytest.mark.parametrize(
    "preset",
    [
        pytest.param(file.stem, marks=() if file.stem in QUICK else pytest.mark.slow)
        for file in sorted(PRESETS.glob("*.yaml"))
        if file.stem not in UNPLAYED
    ],
)
def test_finishing_outscores_every_bad_habit(preset, request):
    found = list(complaints(config_of(preset, request)))
    assert not found, "\n".join(found)


@pytest.mark.parametrize("env_type", ["metadrive", pytest.param("md_macro", marks=pytest.mark.slow)])
def test_an_envs_own_defaults_keep_the_published_reward_with_its_flaws(env_type, request):
    assert any("crashes" in line for line in complaints(config_of({"env": {"type": env_type}}, request)))
