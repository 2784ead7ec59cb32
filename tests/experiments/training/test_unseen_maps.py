"""Training evaluates on maps that it has not seen, unless it is told otherwise."""

import pytest

from simdeck import load_config
from simdeck.experiments.trained.plan import evaluation_config
from simdeck.workers.opening import variants_of

MILLION = 1_000_000


def evaluated_maps(source, *overrides):
    config = evaluation_config(load_config(source, overrides), "random")
    return {variant.env_options.generated_maps() for variant in variants_of(config)}


@pytest.mark.parametrize(
    "source", ["metadrive", "metadrive_safe", "md_macro", "md_tactical", "drive_metadrive"]
)
def test_by_default_the_maps_are_others(source):
    assert evaluated_maps(source) == {range(MILLION, MILLION + 1000)}


@pytest.mark.parametrize(
    ("overrides", "first", "count"),
    [
        (["env.num_scenarios=3000000"], 3 * MILLION, 1000),
        (["train.curriculum={5: [env.start_seed=1000000], 9: [env.num_scenarios=7]}"], MILLION + 1000, 1000),
        (["vector.num_envs=2", "vector.overrides=[[], [env.start_seed=999500]]"], MILLION + 500, 1000),
        (["train.eval.overrides=[env.num_scenarios=5]"], MILLION, 5),
        (["env.num_scenarios=5", "train.eval.overrides=[env.start_seed=0]"], 0, 5),
        (["train.eval.unseen_maps=false"], 0, 1000),
    ],
)
def test_they_lie_past_every_map_of_the_training_unless_others_are_chosen(overrides, first, count):
    assert evaluated_maps("metadrive_fast", *overrides) == {range(first, first + count)}


@pytest.mark.parametrize("source", ["metadrive_intersection", "smac_3m"])
def test_an_env_with_one_scene_is_evaluated_as_it_is(source):
    assert evaluation_config(load_config(source), "random").env == load_config(source).env
