# A driver for MetaDrive's default task, trained on the native engine. See docs/metadrive-continuous.md.
extends: metadrive_fast
env:
  start_seed: 10000
  num_scenarios: 1000
  max_steps: 650  # Cuts a long wait short. Judge it with the default, 1000.
  vehicle_config:
    lidar: {num_lasers: 32, num_others: 4, distance: 40}
    side_detector: {num_lasers: 16, distance: 30}
  # With Gaussian actions the spread soon shrinks, and the driver stops trying other ways past a car.
  discrete_action: true
  use_multi_discrete: true
  discrete_steering_dim: 9
  discrete_throttle_dim: 4
  # MetaDrive's reward, scaled down for the critic, with a crash that costs 40 m and not 5.
  driving_reward: 0.05
  speed_reward: 0
  success_reward: 2
  crash_vehicle_penalty: 2
  out_of_road_penalty: 2
vector: {num_envs: 128, executor: serial}
train:
  steps: 10000000
  threads: 1
  # Once it drives, distance counts for less and less against a crash. From the start, that would keep it parked.
  curriculum:
    400000: [env.driving_reward=0.025]
    900000: [env.driving_reward=0.012]
    1500000: [env.traffic_density=0.15]  # For more near misses to learn from.
    2500000: [env.driving_reward=0.005]
    8500000: [env.traffic_density=0.1]
  hyperparameters:
    n_steps: 64
    batch_size: 1024
    n_epochs: 3
    gamma: 0.985
    gae_lambda: 0.9
    ent_coef: 0.003
    learning_rate: {start: 1.5e-3, end: 0}
    policy_kwargs:
      net_arch: [64, 64]
      features_extractor_class: metadrive_features.py:Wary
      features_extractor_kwargs: {num_others: 4, reach_m: 40, side_rays: 16}
      optimizer_kwargs: {fused: true, eps: 1.0e-5}
  # It is scored as it trained, sampling: between two steps of the grid it steers by mixing them.
  eval: {episodes: 0, deterministic: false, overrides: [env.start_seed=5000, env.max_steps=1000]}
