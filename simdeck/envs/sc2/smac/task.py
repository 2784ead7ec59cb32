"""SMAC's task: from the units that an engine shows to what a reset or a step returns."""

from typing import NamedTuple

import numpy as np

from simdeck.envs.sc2.combat.tables import NOBODY
from simdeck.envs.sc2.smac.actions import Controls, fill_mask
from simdeck.envs.sc2.smac.layout import Layout
from simdeck.envs.sc2.smac.observations import fill_view, spot_enemies
from simdeck.envs.sc2.smac.options import TeamOptions
from simdeck.envs.sc2.smac.rewards import UNDECIDED, WON, Weights, begin_rewards, outcome_of, take_reward
from simdeck.envs.sc2.smac.scripted import scripted_action
from simdeck.envs.sc2.smac.tables import NO_COMMAND, Agent, Ground, Role, Shown, Tables
from simdeck.kernels import Array, kernel


class Rules(NamedTuple):
    """The options, as kernels take them."""

    controls: Controls
    layout: Layout
    weights: Weights
    continuing_episode: bool

    @classmethod
    def of(cls, options: TeamOptions) -> "Rules":
        return cls(Controls.of(options), Layout.of(options), Weights.of(options), options.continuing_episode)


@kernel
def begin_episodes(tables: Tables, rules: Rules, active: Array) -> None:
    """Take in the new battles of the active envs."""
    count = rules.layout.agent_count
    for env in range(len(active)):
        if not active[env]:
            continue
        for row in range(tables.shown.shape[1]):
            unit: Shown = tables.shown[env, row]
            role: Role = tables.roles[int(row >= count), unit.kind]
            unit.sight, unit.reach, unit.cooldown_scale = role.sight, role.reach, role.cooldown_scale
            unit.bit, unit.heals, unit.spotter = role.bit, role.heals, NOBODY
        for row in range(count):
            agent: Agent = tables.agents[env, row]
            agent.action, agent.order, agent.target, agent.quarry = -1, NO_COMMAND, NOBODY, NOBODY
            agent.won, agent.episode_limit, agent.action_allowed = False, False, True
        begin_rewards(tables.episodes[env], tables.shown[env], count, rules.weights)
        tables.episodes[env].steps, tables.episodes[env].running = 0, True


@kernel
def judge(
    tables: Tables, rules: Rules, active: Array, rewards: Array, terminated: Array, truncated: Array
) -> None:
    """Reward the step that the active envs have taken, and see whether their episodes go on."""
    count = rules.layout.agent_count
    for env in range(len(active)):
        if not active[env]:
            continue
        episode, shown = tables.episodes[env], tables.shown[env]
        episode.steps += 1
        outcome = outcome_of(shown, count, rules.weights)
        reward = take_reward(episode, shown, count, rules.weights, outcome)
        timed_out = outcome == UNDECIDED and episode.steps >= rules.layout.episode_limit
        episode.running = outcome == UNDECIDED and not timed_out
        for row in range(count):
            agent: Agent = tables.agents[env, row]
            agent.won, agent.episode_limit = outcome == WON, timed_out and rules.continuing_episode
            at = env * count + row
            rewards[at], terminated[at], truncated[at] = reward, outcome != UNDECIDED, timed_out


@kernel
def observe(
    tables: Tables, ground: Ground, rules: Rules, active: Array, views: Array, masks: Array, is_news: bool
) -> None:
    """Write the active envs' observations, masks and infos. Enemies are spotted only once for each step."""
    layout, controls, count = rules.layout, rules.controls, rules.layout.agent_count
    for env in range(len(active)):
        if not active[env]:
            continue
        shown, dead_allies, dead_enemies = tables.shown[env], 0, 0
        for row in range(len(shown)):
            unit: Shown = shown[row]
            unit.health_share = np.float32(unit.health / unit.health_max)
            unit.shield_share = np.float32(unit.shield / unit.shield_max if unit.shield else 0.0)
            dead_allies += unit.health <= 0 and row < count
            dead_enemies += unit.health <= 0 and row >= count
        if is_news and tables.spotted.shape[1]:
            spot_enemies(tables, layout, env)
        for row in range(count):
            view, mask = views[env * count + row], masks[env * count + row]
            for at in range(len(view)):
                view[at] = 0
            fill_mask(mask, shown, ground.walkable, controls, shown[row])
            fill_view(view, mask, tables, ground, layout, controls.move_amount, env, row)
            agent: Agent = tables.agents[env, row]
            agent.dead_allies, agent.dead_enemies = np.int64(dead_allies), np.int64(dead_enemies)
            agent.scripted_action = np.int64(scripted_action(mask, shown, count, shown[row]))
