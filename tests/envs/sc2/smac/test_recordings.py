"""Recorded episodes of SMAC's `3m` on the real game, as the oracle for the env and for the stand-in."""

import numpy as np
import pytest
from s2clientprotocol import sc2api_pb2 as sc_pb

from benchmarks import smac_agreement
from simdeck.envs.sc2.smac.actions import Bearings, action_masks
from simdeck.envs.sc2.smac.observations import Encoder
from simdeck.envs.sc2.smac.options import SmacOptions
from simdeck.envs.sc2.smac.rewards import TeamReward
from simdeck.envs.sc2.smac.units import Ground, Units, observation_of
from simdeck.standins.sc2.smac.skirmish import Skirmish

TAGS = [1, 2, 3, 4, 5, 6]


@pytest.fixture(scope="module")
def recorded(test_data):
    return smac_agreement.load(test_data)


@pytest.mark.parametrize("stride", [25, pytest.param(1, marks=pytest.mark.slow)])
def test_observations_masks_states_rewards_and_endings_follow_from_the_recorded_units(recorded, stride):
    options = SmacOptions(map="3m")
    encoder, ground = Encoder(options), Ground.read(Skirmish("3m", 0).game_info(1, sc_pb.InterfaceOptions()))
    for episode in range(0, len(recorded.steps), stride):
        start, last = smac_agreement.shown_units(recorded, episode, 0, TAGS), recorded.steps[episode]
        units = Units(start[:3], start[3:], options.battle)
        reward, made = (
            TeamReward(options, units),
            {name: [] for name in ("obs", "avail_actions", "state", "reward")},
        )
        for step in range(last + 1):
            units.update(observation_of(smac_agreement.shown_units(recorded, episode, step, TAGS)))
            bearings, actions = Bearings.of(units), recorded.actions[episode, step - 1] if step else None
            made["avail_actions"].append(masks := action_masks(units, bearings, ground, options.move_amount))
            made["obs"].append(encoder.observations(units, bearings, ground, masks, actions, step))
            made["state"].append(encoder.state(units, ground, actions, step))
            made["reward"] += [reward(units, units.outcome())] if step else []
            assert (units.outcome() is not None or step == options.episode_limit) == (step == last)
        for name, values in made.items():
            expected = getattr(recorded, name)[episode, : len(values)]
            np.testing.assert_array_equal(
                np.array(values, expected.dtype), expected, f"{name} of episode {episode}"
            )


def test_the_stand_in_moves_its_units_as_the_game_did_in_episodes_that_it_was_not_fitted_to(recorded):
    errors = smac_agreement.position_errors(recorded, smac_agreement.HELD_OUT[::5])
    for name in ("an agent's move actions", "steps in which any unit moved"):
        assert (errors[name] <= 0.25).mean() >= 0.9
