# MetaDrive's own task on the native engine, over 1,000 maps. It is part of the plain install.
env:
  type: metadrive
  engine: native
  num_scenarios: 1000
  # MetaDrive's own reward pays for detours, and prices a crash at 5 m of road.
  speed_reward: 0
  success_reward: 40
  out_of_road_penalty: 40
  crash_vehicle_penalty: 40
  crash_object_penalty: 40
train:
  steps: 3_000_000
  hyperparameters:
    n_steps: 32
    batch_size: 2048
    n_epochs: 3
    gae_lambda: 0.9
    learning_rate: {start: 3e-3, end: 0}
    policy_kwargs: {log_std_init: -0.7}
  eval: {episodes: 50}
