# One policy for all the cars at MetaDrive's intersection, trained on the native engine.
# See docs/metadrive-multi.md.
extends: metadrive_intersection
env:
  engine: native
  # With `observation: route` the cars crash less, but keep to their paths, and so lock each other in.
  vehicle_config: {lidar: {num_others: 4}}
  # A standing car learns nothing from small changes to its brake. On a grid it goes on trying the throttle.
  discrete_action: true
  use_multi_discrete: true
  discrete_steering_dim: 9
  discrete_throttle_dim: 5
  max_steps: 500  # Clears a deadlock sooner. It is evaluated with MetaDrive's 1000.
  crash_vehicle_penalty: 8
  out_of_road_penalty: 8
train:
  steps: 18_000_000
  # Once they drive, distance counts for less against a crash. From the start, that would keep them parked.
  curriculum:
    2_000_000: [env.driving_reward=0.4]
    5_000_000: [env.driving_reward=0.15, env.crash_vehicle_penalty=15, env.out_of_road_penalty=15]
  hyperparameters:
    n_steps: 32
    batch_size: 2048
    n_epochs: 3
    gamma: 0.994
    gae_lambda: 0.9
    ent_coef: 0.005
    learning_rate: {start: 3e-3, end: 0}
  eval: {episodes: 8, every: 9_000_000, deterministic: false, overrides: [env.max_steps=1000]}
