import subprocess
import sys
from pathlib import Path

import pytest
from gymnasium.vector import AutoresetMode, SyncVectorEnv
from gymnasium.vector.utils import concatenate, create_empty_array, iterate

from simdeck import make
from tests.vector.support import assert_same, outcome, short, vec

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("preset", "mode"), [("nes_demo", "same_step"), ("md_macro_fast", "next_step"), ("sc2_demo", "next_step")]
)
def test_a_backend_in_a_worker_equals_gymnasium_step_for_step(preset, mode):
    config = short(preset, steps=4)
    peer = SyncVectorEnv([lambda: make(config)] * 2, autoreset_mode=AutoresetMode[mode.upper()])
    with vec(config, 2, workers=1, autoreset=mode) as envs:
        assert_same(envs.reset(seed=0), peer.reset(seed=0))
        peer.action_space.seed(0)
        for _ in range(10):
            actions = peer.action_space.sample()
            assert_same(envs.step(actions), peer.step(actions))
    peer.close()


@pytest.mark.parametrize("preset", ["carla_demo", "sc2_1v1"])
def test_a_multi_agent_backends_rows_are_its_agents_own_steps(preset):
    env = make(preset)
    with vec({"extends": preset}, 1) as envs:
        env.reset(seed=0), envs.reset(seed=0)
        envs.action_space.seed(0)
        for _ in range(3):
            actions = envs.action_space.sample()
            expected = env.step(dict(zip(envs.agents, iterate(envs.action_space, actions), strict=True)))
            observations, rewards, *_ = envs.step(actions)
            assert rewards.tolist() == [expected[1][agent] for agent in envs.agents]
            stacked = create_empty_array(envs.single_observation_space, envs.num_envs)
            rows = [expected[0][agent] for agent in envs.agents]
            assert_same(observations, concatenate(envs.single_observation_space, rows, stacked))
    env.close()


def test_real_metadrive_gets_a_process_for_each_env(tmp_path):
    config = {**short("md_macro", steps=3), "run": {"episodes": 3}}
    assert outcome(config, tmp_path / "two", num_envs=2, workers=1) == outcome(config, tmp_path / "one")


def test_a_short_soak_of_all_four_backends_gives_the_undisturbed_digests():
    engines = "nes libretro", "carla_multi standin", "sc2 standin"
    targets = [f"{engine}: a run's workers" for engine in engines]
    command = [sys.executable, "-m", "benchmarks.robustness.faults", "0.125", *targets, "md_macro native"]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True, timeout=590)
    assert done.returncode == 0, done.stderr
    assert done.stdout.splitlines()[-1].startswith("16 faults")
