"""Wrappers of actions, rewards and episodes."""

import cv2
import numpy as np
import pytest
from gymnasium import spaces
from pettingzoo.test import parallel_api_test

from simdeck import ConfigError, make
from simdeck import wrappers as w
from simdeck.testing import check_env
from tests.toys import Counter, Replay, Team, toy


def play(env, seed=0, action=0):
    """The steps of one episode."""
    env.reset(seed=seed)
    steps = [env.step(action)]
    while not (steps[-1][2] or steps[-1][3]):
        steps.append(env.step(action))
    return steps


def test_frame_skip_sums_rewards_and_stops_at_the_end():
    steps = play(w.FrameSkip(Counter(length=6), skip=4))
    assert [(step[0][0, 0, 0], step[1], step[2]) for step in steps] == [(4, 10, False), (6, 11, True)]


def test_frame_skip_reports_an_agent_that_ends_inside_the_skip():
    env = w.FrameSkip(Team(), skip=4, max_pool=True)
    env.reset()
    _, rewards, terminated, _, _ = env.step({"short": 0, "long": 0})
    assert (rewards, terminated) == ({"short": 6, "long": 10}, {"short": True, "long": False})
    assert env.agents == ["long"]


def test_max_pool_sees_both_frames_of_an_env_that_reuses_its_buffer():
    class Flicker(Counter):
        buffer = np.zeros((6, 8, 3), np.uint8)

        def frame(self):
            self.buffer[:] = 0
            self.buffer[0, self.t % 8] = 9
            return self.buffer

    env = w.FrameSkip(Flicker(), skip=4, max_pool=True)
    env.reset()
    assert env.step(0)[0][0, :, 0].tolist() == [0, 0, 0, 9, 9, 0, 0, 0]


def test_a_time_limit_truncates_every_agent_and_they_leave():
    env = w.TimeLimit(Team(), max_steps=2)
    for _ in range(2):
        env.reset()
        assert not any(env.step({"short": 0, "long": 0})[3].values())
        _, _, terminated, truncated, _ = env.step({"short": 0, "long": 0})
        assert (any(terminated.values()), all(truncated.values()), env.agents) == (False, True, [])


def test_rewards_change_but_the_reported_return_is_raw():
    steps = play(w.EpisodeStats(w.FrameSkip(w.ScaleReward(w.ClipReward(Counter(length=4), high=2), 10), 2)))
    assert [step[1] for step in steps] == [30, 40]
    assert (steps[-1][4]["episode"]["r"], steps[-1][4]["episode"]["l"]) == (10, 2)


def test_a_third_party_wrapper_works_by_import_path_and_hides_no_reward():
    stack = [{"gymnasium.wrappers.ClipReward": {"max_reward": 1}}, "episode_stats"]
    steps = play(make(toy(length=4, wrappers=stack)))
    assert ([step[1] for step in steps], steps[-1][4]["episode"]["r"]) == ([1, 1, 1, 1], 10)


def test_a_third_party_wrapper_that_does_not_fit_is_named():
    with pytest.raises(ConfigError, match=r"gymnasium.wrappers:ClipAction refused.*Discrete\(3\)"):
        make(toy(wrappers=["gymnasium.wrappers:ClipAction"]))
    with pytest.raises(ConfigError, match="multi-agent"):
        make(toy("Team", wrappers=["gymnasium.wrappers:ClipAction"]))


def test_each_life_is_an_episode_and_the_stats_are_the_games():
    env = w.EpisodeStats(w.ClipReward(w.EpisodicLife(Counter(length=12, life_steps=4))))
    lives = [play(env, seed=seed) for seed in (0, None, None)]
    assert [life[-1][0][0, 0, 0] for life in lives] == [4, 8, 12]
    assert ["episode" in life[-1][4] for life in lives] == [False, False, True]
    assert lives[-1][-1][4]["episode"]["r"] == 78
    assert not env.reset()[0].any()


def test_a_seeded_reset_after_a_lost_life_starts_a_new_game():
    env = w.EpisodicLife(Counter())
    play(env)
    assert not env.reset(seed=1)[0].any()


def test_episodic_life_names_a_missing_counter():
    with pytest.raises(ConfigError, match="'hearts' in info"):
        play(w.EpisodicLife(Counter(), lives="hearts"))


def test_noops_follow_the_seed_and_never_end_the_episode():
    env = w.NoopReset(Counter(length=12), max_noops=30, action=2)
    starts = [int(env.reset(seed=seed)[0][0, 0, 0]) for seed in [*range(20), *range(20)]]
    assert starts[:20] == starts[20:]
    assert len(set(starts)) > 3
    assert max(starts) < 12
    assert set(env.unwrapped.actions) == {2}


def test_actions_stick_at_the_given_rate_and_apart_for_each_agent():
    env = w.StickyActions(Team({name: Counter(length=10**6, max_steps=10**6) for name in "ab"}), 0.25)
    for member in env.members.values():
        member.frame = lambda: None
    env.reset(seed=0)
    stuck = []
    for _ in range(2000):
        wanted = {name: (each.actions or [0])[-1] ^ 1 for name, each in env.members.items()}
        env.step(wanted)
        stuck.append([env.members[name].actions[-1] != wanted[name] for name in "ab"])
    np.testing.assert_allclose(np.mean(stuck, axis=0), 0.25, atol=0.03)
    assert np.all(stuck, axis=1).mean() == pytest.approx(0.25**2, abs=0.02)


def test_actions_are_clipped_or_rescaled_to_the_envs_bounds():
    inner = Replay(spaces.Discrete(2), action_space=spaces.Box(np.float32([0, -4]), np.float32([10, 4])))
    inner.reset()
    w.ClipAction(inner).step([11.0, -3.0])
    assert inner.last_action.tolist() == [10, -3]
    w.RescaleAction(inner).step(np.array([0.0, 0.5]))
    assert inner.last_action.tolist() == [5, 2]
    for wrapper, action in ((w.RescaleAction, [0, 1.5]), (w.ClipAction, [np.nan, 0]), (w.ClipAction, [0.0])):
        with pytest.raises(ValueError, match="outside the space"):
            wrapper(inner).step(action)


def test_observations_are_standardised_by_the_running_moments():
    values = np.random.default_rng(0).normal(5, 3, (200, 2))
    env = w.NormalizeObservation(Replay(spaces.Box(-np.inf, np.inf, (2,), np.float64), list(values)))
    env.reset()
    last = [env.step(0)[0] for _ in values[1:]][-1]
    np.testing.assert_allclose(last, (values[-1] - values.mean(axis=0)) / values.std(axis=0), atol=1e-4)


def test_rewards_are_divided_by_the_spread_of_the_discounted_return():
    returns = [1, 2.5, 4.25, 6.125]
    last = play(w.NormalizeReward(Counter(length=4), gamma=0.5))[-1][1]
    assert last == pytest.approx(4 / np.std(returns), rel=1e-3)


def test_saved_statistics_load_frozen_and_survive_a_seeded_reset(tmp_path):
    trained = w.NormalizeObservation(Counter())
    play(trained)
    trained.save(tmp_path / "stats.json")
    frozen = make(
        toy(wrappers=[{"normalize_observation": {"statistics": tmp_path / "stats.json", "frozen": True}}])
    )
    for seed in range(2):
        shown = [step[0][0, 0, 0] for step in play(frozen, seed)]
        np.testing.assert_allclose(shown, (np.arange(1, 13) - 6) / np.arange(13).std(), atol=1e-3)
    with pytest.raises(ConfigError, match="shapes"):
        w.NormalizeReward(Counter(), statistics=tmp_path / "stats.json")


@pytest.mark.parametrize("name", ["Counter", "Team"])
def test_a_video_has_every_frame_in_colour_and_none_is_overwritten(name, tmp_path):
    for _ in range(2):
        env = make(toy(name, wrappers=[{"record_video": {"folder": tmp_path, "every": 2}}]))
        for _ in range(3):
            env.reset()
            for _ in range(2):
                env.step(dict.fromkeys(env.agents, 0) if name == "Team" else 0)
        env.close()
    assert sorted(file.name for file in tmp_path.iterdir()) == [f"video-000{n}.mp4" for n in range(4)]
    video = cv2.VideoCapture(str(tmp_path / "video-0003.mp4"))
    assert (video.get(cv2.CAP_PROP_FRAME_COUNT), video.get(cv2.CAP_PROP_FPS)) == (3, 20)
    np.testing.assert_allclose(video.read()[1][5, 5], [200, 0, 0], atol=8)


EVERYTHING = [
    {"noop_reset": {"max_noops": 2}},
    "sticky_actions",
    {"frame_skip": {"skip": 2, "max_pool": True}},
    "grayscale",
    "frame_stack",
    "normalize_observation",
    "normalize_reward",
    {"time_limit": {"max_steps": 3}},
]


@pytest.mark.parametrize("name", ["Counter", "Team"])
def test_a_stack_with_state_keeps_every_promise(name):
    check_env(toy(name, wrappers=EVERYTHING))


def test_a_lost_life_ends_a_teams_episode_by_pettingzoos_rules():
    parallel_api_test(w.EpisodeStats(w.EpisodicLife(Team())), num_cycles=20)
