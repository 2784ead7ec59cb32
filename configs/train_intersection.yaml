# One policy for all the cars at MetaDrive's intersection, trained on the native engine.
# See docs/metadrive-multi.md.
extends: metadrive_intersection
env:
  engine: native
  vehicle_config: {lidar: {num_others: 4}}
  # MetaDrive's reward, scaled down for the critic.
  driving_reward: 0.05
  speed_reward: 0
  success_reward: 1
  crash_vehicle_penalty: 0.2
  out_of_road_penalty: 0.2
vector: {num_envs: 8, executor: serial}
train:
  steps: 8000000
  threads: 1
  hyperparameters:
    n_steps: 64
    batch_size: 1024
    n_epochs: 3
    gamma: 0.98
    gae_lambda: 0.9
    learning_rate: {start: 2.0e-3, end: 0}
    policy_kwargs:
      net_arch: [64, 64]
      log_std_init: -1.2
      features_extractor_class: metadrive_features.py:Centred
      features_extractor_kwargs: {num_others: 4}
      optimizer_kwargs: {fused: true, eps: 1.0e-5}
  # Once they drive, a crash costs more and more. From the start, that would keep them parked.
  curriculum:
    800000: [env.crash_vehicle_penalty=0.6, env.out_of_road_penalty=0.6]
    2000000: [env.crash_vehicle_penalty=1.2, env.out_of_road_penalty=1.2]
    4000000: [env.crash_vehicle_penalty=2, env.out_of_road_penalty=2]
  eval: {episodes: 0, deterministic: false}
