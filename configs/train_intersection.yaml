# One policy for all the cars at MetaDrive's intersection, trained on the native engine.
# See docs/metadrive-multi.md.
extends: metadrive_intersection
seed: 0
env:
  engine: native
  vehicle_config: {lidar: {num_others: 4}}
  # A standing car learns nothing from small changes to its brake. On a grid it goes on trying the throttle.
  discrete_action: true
  use_multi_discrete: true
  discrete_steering_dim: 7
  discrete_throttle_dim: 4
  max_steps: 500  # Clears a gridlock sooner. Judge the policy with MetaDrive's 1000.
  driving_reward: 0.04
  speed_reward: 0
  success_reward: 2
  crash_vehicle_penalty: 0.3
  out_of_road_penalty: 0.3
vector: {num_envs: 16, executor: serial}
train:
  steps: 20000000
  threads: 1
  # Once they drive, distance counts for less against a crash. From the start, that would keep them parked.
  curriculum:
    3000000: [env.driving_reward=0.02, env.crash_vehicle_penalty=0.6]
    8000000: [env.driving_reward=0.015, env.crash_vehicle_penalty=1]
  hyperparameters:
    n_steps: 48
    batch_size: 1536
    n_epochs: 3
    gamma: 0.99
    gae_lambda: 0.92
    ent_coef: 0.005
    learning_rate: {start: 1.0e-3, end: 0}
    policy_kwargs:
      net_arch: [128, 64]
      features_extractor_class: metadrive_features.py:Centred
      features_extractor_kwargs: {num_others: 4, reach_m: 40}
      optimizer_kwargs: {fused: true, eps: 1.0e-5}
  eval: {episodes: 0, deterministic: false, overrides: [env.max_steps=1000]}
