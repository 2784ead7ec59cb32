# A driver for MetaDrive's default task, trained on the native engine. See docs/metadrive-continuous.md.
extends: metadrive_fast
env:
  start_seed: 10000
  num_scenarios: 1000
  vehicle_config: {lidar: {num_lasers: 48, num_others: 2, distance: 30}}
  # MetaDrive's reward, scaled down for the critic, with a crash that costs 40 m and not 5.
  driving_reward: 0.05
  speed_reward: 0
  success_reward: 2
  crash_vehicle_penalty: 2
  out_of_road_penalty: 2
vector: {num_envs: 128, executor: serial}
train:
  steps: 8000000
  threads: 1
  # Once it drives, distance counts for less and less against a crash. From the start, that would keep it parked.
  curriculum:
    300000: [env.driving_reward=0.025]
    600000: [env.driving_reward=0.012]
    2000000: [env.traffic_density=0.2]  # Near misses are rare, and this doubles them.
  hyperparameters:
    n_steps: 64
    batch_size: 1024
    n_epochs: 3
    gamma: 0.985
    gae_lambda: 0.9
    learning_rate: {start: 2.0e-3, end: 0}
    policy_kwargs:
      net_arch: [64, 64]
      log_std_init: -1.2
      features_extractor_class: metadrive_features.py:Centred
      features_extractor_kwargs: {num_others: 2, reach_m: 30}
      optimizer_kwargs: {fused: true, eps: 1.0e-5}
  # It is scored as it trained, sampling: its mean throttle alone brakes less, and so drives faster.
  eval: {episodes: 0, deterministic: false, overrides: [env.start_seed=5000]}
