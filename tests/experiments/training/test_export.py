"""An exported policy acts as the trained one does, under onnxruntime and without simdeck or torch."""

import pickle
import subprocess
import sys

import numpy as np
import pytest

from simdeck import ConfigError, load_config, make
from simdeck.core.masks import action_mask
from simdeck.experiments.policies import policy_factory, with_policy_statistics
from simdeck.experiments.trained.export import export
from simdeck.experiments.training import train
from tests.experiments.training.envs import config_of
from tests.experiments.training.support import command, experiment
from tests.experiments.training.test_ppo import SMALL_IMAGES, lesson

pytestmark = [pytest.mark.train, pytest.mark.usefixtures("no_pictures")]
PLAYER = """
import pickle, sys
sys.modules.update(simdeck=None, torch=None)  # Importing either now fails.
import numpy as np, onnxruntime

model, actions, memory = onnxruntime.InferenceSession(sys.argv[1]), [], {}
for given in pickle.load(sys.stdin.buffer):
    feed = {}
    for each in model.get_inputs():
        if each.name in ("hidden", "cell"):
            feed[each.name] = memory.get(f"next_{each.name}", np.zeros((1, each.shape[1]), np.float32))
        else:
            feed[each.name] = np.asarray(given[each.name])[None]
    memory = dict(zip([each.name for each in model.get_outputs()], model.run(None, feed)))
    actions.append(memory["action"][0])
pickle.dump(actions, sys.stdout.buffer)
"""
NORMALISED = {
    "extends": "metadrive_fast",
    "wrappers": ["normalize_observation", "frame_stack", "clip_reward"],
}
CASES = {
    "a normaliser under a stack": lesson(NORMALISED | {"vector": {"num_envs": 2, "executor": "serial"}}),
    "parts and memory": lesson(
        config_of(
            "Cue", [{"normalize_observation": {"key": "vector"}}], sees="both", does="multi", length=20
        ),
        recurrent=True,
        policy_kwargs=SMALL_IMAGES,
    ),
    "masks": lesson(config_of("Doors", length=20)),
}


def episode(config):
    """An episode's observations, with the trained policy's actions, from the same start each time."""
    with make(with_policy_statistics(config)) as env:
        policy = policy_factory(config)(None, env.observation_space, env.action_space)
        (observation, info), actions = env.reset(seed=5), []
        policy.reset(0)
        for _ in range(20):
            actions.append(policy.act(observation, info))
            observation, *_, info = env.step(actions[-1])
    return actions


def inputs_without_normalisers(config, actions):
    others = [each for each in config["wrappers"] if "normalize_observation" not in each]
    with make(config, {"wrappers": others}) as env:
        observation, info = env.reset(seed=5)
        for action in actions:
            parts = observation if isinstance(observation, dict) else {}
            given = {
                "observation": observation,
                "action_mask": action_mask(env.action_space, observation, info),
            }
            yield given | {f"observation.{name}": part for name, part in parts.items()}
            observation, *_, info = env.step(action)


@pytest.mark.parametrize("case", CASES)
def test_the_file_gives_the_policys_actions(tmp_path, case):
    folder = train(
        CASES[case],
        {"train.eval": {"episodes": 0, "every": None, "deterministic": True}},
        out=tmp_path / "run",
    ).folder
    model = export(folder, tmp_path / "policy.onnx")
    config = load_config(folder, {"run.policy": str(folder)})
    actions = episode(config)
    given = pickle.dumps(list(inputs_without_normalisers(config, actions)))
    played = subprocess.run(
        [sys.executable, "-c", PLAYER, model], input=given, capture_output=True, timeout=60
    )
    assert played.returncode == 0, played.stderr.decode()
    assert len(np.unique(actions, axis=0)) > 1
    np.testing.assert_allclose(pickle.loads(played.stdout), actions, atol=1e-5)
    assert b"simdeck/learners" not in model.read_bytes()


def test_the_command_exports_a_group_and_replaces_no_file(tmp_path):
    import onnxruntime

    config, out = lesson(config_of("Sides"), 1024, 0), tmp_path / "policy.onnx"
    folder = train(config, {"train.groups": {"starboard": ["right"]}}, out=tmp_path / "run").folder
    with pytest.raises(ConfigError, match="groups others, starboard; name one"):
        export(folder, out)
    assert command("export", folder, "--out", out, "--group", "starboard").returncode == 0
    actions, chances = onnxruntime.InferenceSession(out).run(
        None, {"observation": np.zeros((3, 1), np.float32)}
    )
    assert actions.tolist() == chances.argmax(2).ravel().tolist() == [1, 1, 1]
    with pytest.raises(ConfigError, match="exists"):
        export(folder, out, group="others")


@pytest.mark.parametrize(
    ("config", "message"),
    [
        (experiment(config_of(), steps=64, episodes=0), "only train.library simdeck"),
        (lesson(config_of("Cue", ["normalize_observation", "flatten"]), 64, 0), "flatten comes after"),
    ],
)
def test_what_the_file_could_not_hold_is_refused(tmp_path, config, message):
    with pytest.raises(ConfigError, match=message):
        export(train(config, out=tmp_path / "run").folder, tmp_path / "policy.onnx")
    assert not (tmp_path / "policy.onnx").exists()
