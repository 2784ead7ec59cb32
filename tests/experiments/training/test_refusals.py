"""What cannot work is refused before anything is written."""

import re
from importlib.util import find_spec

import pytest

from simdeck import ConfigError, UnavailableError
from simdeck.experiments.run import run
from simdeck.experiments.training import train
from tests.experiments.training.envs import config_of
from tests.experiments.training.support import command, experiment

H = "train.hyperparameters"
ANY_LIBRARY = [
    ("dqn", "env.does=box", "needs Discrete actions, and this env's are continuous; set train.algorithm=ppo"),
    ("ppo", "env.does=dict", "this env's are a Dict; add a wrapper"),
    ("ppo", "env.does=from_one", "counts actions from 0"),
    ("ppo", "env.does=unbounded", "finite bounds"),
    ("ppo", "train.device=abacus", "torch cannot use the device abacus"),
    ("ppo", "train.device=cuda:99", "torch cannot use the device cuda:99"),
    ("ppo", "train.device=meta", "torch cannot use the device meta"),
    (
        "ppo",
        "train.eval.overrides=[env.sees=image]",
        "train.eval.overrides: the policy is for observations of",
    ),
    ("ppo", "train.eval.overrides=['wrappers=[normalize_observation]']", "may not add or drop"),
    ("ppo", "train.eval.overrides=['wrappers=[frame_skp]']", "did you mean frame_skip"),
    ("ppo", f"{H}.n_timesteps=5e4", "n_timesteps: this is rl-zoo's key; set train.steps"),
    ("ppo", f"{H}.n_envs=4", "set vector.num_envs"),
    ("ppo", f"{H}.normalize=true", "add the wrappers normalize_observation and normalize_reward"),
    (
        "ppo",
        "train.algorithm=sac",
        "needs Box actions, and this env's are a Discrete; set train.algorithm=ppo",
    ),
    ("ppo", "train.algorithm=dqm", "no algorithm 'dqm'; did you mean dqn"),
    ("dqn", "train.eval.deterministic=false", "dqn has no distribution"),
]
SB3 = [
    ("ppo", f"{H}.gama=0.9", "gama: not an argument of Stable-Baselines3's PPO; did you mean gamma"),
    ("ppo", f"{H}.learning_rate=lin_3e-4", "write {start: 3e-4, end: 0}"),
    ("ppo", f"{H}.policy_kwargs=dict(net_arch=[64])", "write a mapping"),
    ("ppo", "train.algorithm=fractions:Fraction", "not a subclass of Stable-Baselines3's"),
    ("ppo", f"{H}.gamma=high", "gamma: should be a valid number"),
    ("ppo", f"{H}.n_steps=0", "n_steps: should be at least 1"),
    ("ppo", f"{H}.n_steps=true", "n_steps: should be a number"),
    ("ppo", f"{H}.gamma=.nan", "numbers should be finite"),
    ("ppo", f"{H}.n_steps=1e12", "n_steps: the buffer would take"),
    ("ppo", f"{H}.batch_size=1", "Stable-Baselines3 refused them"),
    ("ppo", f"{H}.seed=1", "set the config's `seed`"),
    ("ppo", f"{H}.policy=MlpPolcy", "did you mean MlpPolicy"),
    ("ppo", f"{H}.policy=CnnPolicy", "Stable-Baselines3 refused them"),
    ("ppo", f"{H}.policy_kwargs={{layers: 2}}", "layers"),
    ("ppo", f"{H}.policy_kwargs={{activation_fn: torch.nn.Nothing}}", "Nothing"),
    ("ppo", f"{H}.learning_rate={{start: 1}}", "a schedule is two numbers"),
    ("dqn", f"{H}.buffer_size=1e12 train.steps=1e12", "buffer_size: the buffer would take"),
    ("dqn", f"{H}.learning_starts=512", "learning_starts: not less than train.steps"),
    ("dqn", f"{H}.train_freq=[1,episode]", "train_freq: counting episodes needs one env"),
]
DING = [
    (
        "ppo",
        f"{H}.learn.learning_rat=1",
        "learn.learning_rat: not a setting of DI-engine's PPO; did you mean",
    ),
    ("dqn", f"{H}.learn=3", "learn: should be a mapping"),
    ("dqn", f"{H}.cuda=true", "set train.device"),
    ("dqn", f"{H}.other.eps.type=cosine", "DI-engine refused them"),
    ("ppo", f"{H}.learn.batch_size=999", "less than learn.batch_size"),
    ("ppo", "env.sees=both", "keep one with the wrapper select_keys"),
    ("dqn", "env.sees=number", "add the wrapper frame_stack"),
    ("ppo", "env.does=multi", "needs Discrete or Box actions"),
]


@pytest.mark.parametrize(
    ("library", "algorithm", "overrides", "message"),
    [
        *(pytest.param("sb3", *case, marks=pytest.mark.train) for case in ANY_LIBRARY + SB3),
        *(pytest.param("ding", *case, marks=pytest.mark.ding) for case in ANY_LIBRARY + DING),
    ],
)
def test_the_cause_is_named_and_no_folder_is_left(tmp_path, library, algorithm, overrides, message):
    with pytest.raises(ConfigError, match=re.escape(message)):
        train(
            experiment(config_of(), algorithm, library),
            re.split(r" (?=train\.)", overrides),
            out=tmp_path / "run",
        )
    assert not (tmp_path / "run").exists()


@pytest.mark.train
def test_agents_with_different_spaces_cannot_share_a_policy(tmp_path):
    with pytest.raises(ConfigError, match="action space"):
        train(experiment(config_of("cue_team", other_does="box")), out=tmp_path / "run")


@pytest.mark.train
def test_the_full_starcraft_interface_is_refused_with_the_way_out(tmp_path):
    done = command("train", "sc2_demo", "--out", tmp_path / "run")
    assert done.returncode == 2
    assert "sc2_discrete" in done.stderr
    assert "Traceback" not in done.stderr


@pytest.mark.train
def test_a_policy_is_refused_on_an_env_that_it_does_not_fit(tmp_path):
    config = experiment(config_of(), "dqn", steps=32, episodes=0)
    policy = {"run.policy": str(train(config, out=tmp_path / "trained").folder)}
    for change, message in [
        ({"env.sees": "image"}, r"observations of float32\[2\], and this env's are uint8\[36, 40, 1\]"),
        ({"wrappers": ["normalize_observation"]}, "normalize_observation"),
        ({"run.policy_options.checkpoint": "best"}, "no checkpoint that was evaluated"),
        ({"run.policy_options.checkpiont": "last"}, "did you mean checkpoint"),
        ({"run.policy_options.deterministic": False}, "dqn has no distribution"),
    ]:
        with pytest.raises(ConfigError, match=message):
            run(config, policy | change, out=tmp_path / "played")


def test_a_folder_without_checkpoints_is_no_policy(tmp_path):
    played = run(config_of(), ["run.episodes=1"], out=tmp_path / "first")
    with pytest.raises(ConfigError, match="holds no checkpoint"):
        run(config_of(), {"run.policy": str(played.folder)}, out=tmp_path / "second")


def test_a_missing_library_is_an_error_that_gives_the_command(tmp_path):
    # No environment holds both, since they need different versions of numpy.
    library, remedy = ("sb3", r"\.\[train\]") if find_spec("ding") else ("ding", r"\.ci/environment ding")
    with pytest.raises(UnavailableError, match=remedy):
        train(experiment(config_of(), "ppo", library), out=tmp_path)
