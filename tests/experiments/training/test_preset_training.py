"""Presets carry a training for simdeck's own learner, which gets out of the way of any other."""

import logging

import pytest

from simdeck import ConfigError, load_config
from simdeck.config.sources import presets
from simdeck.experiments.training import train
from simdeck.learners.own.options import PPOOptions

OF_OTHER_ENGINES = ("nes_demo", "sc2_train", "carla_demo")


def test_each_preset_on_a_native_engine_has_a_training():
    configs = {name: load_config(name) for name in presets() if name != "nes_rom"}  # That needs a ROM.
    native = [name for name, config in configs.items() if config.engine.name == "native"]
    assert len(native) >= 5
    for name in (*native, *OF_OTHER_ENGINES):
        assert configs[name].train.library == "simdeck", name
        assert PPOOptions.parse(configs[name].train.hyperparameters) != PPOOptions(), name


@pytest.mark.parametrize(
    ("section", "library"),
    [({"library": "sb3"}, "sb3"), ({"library": "ding"}, "ding"), ({"algorithm": "sac"}, "sb3")],
)
def test_another_learner_gets_nothing_of_the_presets_training(section, library):
    section = section | {"eval": {"every": 5}}
    expected = load_config({"env": {"type": "metadrive"}, "train": section}).train
    assert (expected.library, expected.steps, expected.hyperparameters) == (library, 100_000, {})
    assert load_config({"extends": "metadrive_driver", "train": section}).train == expected
    overrides = ["train.eval.every=5", *(f"train.{key}={section[key]}" for key in section.keys() - {"eval"})]
    assert load_config("metadrive_driver", overrides).train == expected


def test_another_env_gets_nothing_of_it_either():
    assert load_config("metadrive_driver", ["env.type=md_macro"]).train is None


def test_the_same_learner_keeps_what_is_not_overridden():
    preset = load_config("metadrive_driver").train
    own = load_config("metadrive_driver", ["train.library=simdeck", "train.hyperparameters.n_steps=3"]).train
    assert (own.steps, own.hyperparameters) == (preset.steps, preset.hyperparameters | {"n_steps": 3})


def test_a_named_library_that_lacks_the_algorithm_points_to_one_that_has_it():
    with pytest.raises(ConfigError, match=r"simdeck has no algorithm 'dqn'.*sb3 has it"):
        load_config("nes_demo", ["train.library=simdeck", "train.algorithm=dqn"])


@pytest.mark.train
@pytest.mark.parametrize(("engine", "is_told"), [("metadrive", True), ("native", False)])
def test_training_names_a_faster_engine(tmp_path, caplog, engine, is_told):
    config = {"env": {"type": "metadrive", "engine": engine, "max_steps": 8}}
    section = {"steps": 8, "hyperparameters": {"n_steps": 8, "batch_size": 1}, "eval": {"episodes": 0}}
    with caplog.at_level(logging.WARNING, "simdeck"):
        train(config | {"train": section}, out=tmp_path)
    assert ("add env.engine=native" in caplog.text) == is_told
