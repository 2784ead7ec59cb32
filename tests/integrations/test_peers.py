"""Other people's libraries, unmodified, on simdeck's ids and configs."""

import gymnasium
import numpy as np
import pytest

import simdeck


@pytest.mark.train
@pytest.mark.parametrize("preset", ["nes_demo", "md_macro_fast", "sc2_train"])
def test_torchrls_gym_env_rolls_out(preset):
    from torchrl.envs import GymEnv, check_env_specs

    env = GymEnv(f"simdeck/{preset}-v0")
    try:
        check_env_specs(env)
        assert env.rollout(3)["next", "reward"].shape == (3, 1)
    finally:
        env.close()


@pytest.mark.train
def test_torchrls_pettingzoo_wrapper_takes_numeric_infos():
    from torchrl.envs import PettingZooWrapper

    env = PettingZooWrapper(simdeck.make("sc2_1v1", ["wrappers=[sc2_discrete, numeric_info]"]))
    try:
        assert env.rollout(3).batch_size == (3,)
    finally:
        env.close()


@pytest.mark.train
def test_a_hydra_config_is_a_config(tmp_path):
    from hydra import compose, initialize_config_dir

    (tmp_path / "app.yaml").write_text(
        "depth: 2\nsim:\n  extends: [nes_demo]\n  wrappers: [inherit, {frame_stack: {size: '${depth}'}}]\n"
    )
    with initialize_config_dir(str(tmp_path), version_base=None):
        config = compose("app", overrides=["depth=3"])
    with simdeck.make(config.sim) as env:
        assert env.reset(seed=0)[0].shape == (60, 64, 3)


@pytest.mark.parametrize(("preset", "keys"), [("nes_demo", None), ("md_macro_fast", {"a": 0, "d": 1})])
def test_gymnasiums_play_runs(monkeypatch, preset, keys):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    monkeypatch.setenv("SDL_AUDIODRIVER", "dummy")
    import pygame
    from gymnasium.utils.play import play

    rewards = []

    def quit_after_two_steps(before, after, action, reward, *rest):
        rewards.append(reward)
        if len(rewards) == 2:
            pygame.event.post(pygame.event.Event(pygame.QUIT))

    with gymnasium.make(f"simdeck/{preset}-v0", render_mode="rgb_array") as env:
        play(env, keys_to_action=keys, callback=quit_after_two_steps, seed=0)
    assert len(rewards) >= 2
    assert np.isfinite(rewards).all()
