"""An option that would do nothing is refused, unless a run folder holds it."""

import pytest

from simdeck import ConfigError, load_config
from simdeck.experiments.run import run

CART_POLE = {"env": {"type": "gymnasium", "id": "CartPole-v1"}}
LIDAR = "env.vehicle_config.lidar"


@pytest.mark.parametrize(
    ("source", "option", "idle_with", "used_with"),
    [
        (CART_POLE, "run.show_observations=true", "run.videos=0", "run.videos=1"),
        *(
            (CART_POLE, f"vector.{name}=2", "vector.executor=serial", "vector.executor=process")
            for name in ("workers", "threads", "timeout_s", "start_timeout_s")
        ),
        (CART_POLE, "vector.ray={num_gpus: 1}", "vector.executor=process", "vector.executor=ray"),
        (CART_POLE, "train.eval.every=5", "train.eval.episodes=0", "train.eval.episodes=1"),
        ("metadrive", "env.max_stored_maps=2", "env.engine=native", "env.engine=metadrive"),
        ("metadrive_multi", "env.log_level=20", "env.engine=native", "env.engine=metadrive"),
        ("metadrive", "env.discrete_steering_dim=3", "env.discrete_action=false", "env.discrete_action=true"),
        ("metadrive", f"{LIDAR}.dropout_prob=0.1", f"{LIDAR}.num_lasers=0", f"{LIDAR}.num_lasers=1"),
        ("metadrive", f"{LIDAR}.add_others_navi=true", f"{LIDAR}.num_others=0", f"{LIDAR}.num_others=1"),
        ("md_macro", "env.traffic_range_m=9", "env.traffic_mode=trigger", "env.traffic_mode=synch"),
        ("carla_multi", "env.route_length_m=[10, 20]", "env.routes=null", "env.routes=random"),
        ("carla_town", "env.max_throttle=1", "env.squash_actions=true", "env.squash_actions=false"),
        ("smac_3m", "env.obs_own_health=false", "env.obs_all_health=true", "env.obs_all_health=false"),
        ("smac_3m", "env.reward_defeat=-5", "env.reward_sparse=true", "env.reward_sparse=false"),
        ("smac_3m", "env.reward_scale_rate=5", "env.reward_scale=false", "env.reward_scale=true"),
    ],
)
def test_an_option_is_refused_only_where_it_has_no_effect(source, option, idle_with, used_with):
    load_config(source, [option, used_with])
    name = option.partition("=")[0].rpartition(".")[2]
    with pytest.raises(ConfigError, match=f"{name} would have no effect"):
        load_config(source, [option, idle_with])


def test_a_run_refuses_autoreset(tmp_path):
    with pytest.raises(ConfigError, match="autoreset would have no effect"):
        run(CART_POLE, ["vector.autoreset=same_step"], out=tmp_path / "run")


def test_a_run_folder_that_holds_such_options_still_plays(tmp_path):
    first = run(CART_POLE, ["run.episodes=2", "vector.executor=serial"], out=tmp_path / "first")
    file = first.folder / "config.yaml"
    text = file.read_text()
    for usual, idle in (
        ("workers: null", "workers: 2"),
        ("threads: 1", "threads: 2"),
        ("show_observations: false", "show_observations: true"),
        ("autoreset: next_step", "autoreset: same_step"),
    ):
        assert usual in text
        text = text.replace(usual, idle)
    file.write_text(text)
    assert run(first.folder, out=tmp_path / "second").summary["digest"] == first.summary["digest"]
    with pytest.raises(ConfigError, match="workers would have no effect"):
        load_config(first.folder, ["vector.workers=3"])
