# One policy for all the cars at MetaDrive's intersection, trained on the native engine.
# See docs/metadrive-multi.md.
extends: metadrive_intersection
env:
  engine: native
  observation: route
  # A standing car learns nothing from small changes to its brake. On a grid it goes on trying the throttle.
  discrete_action: true
  use_multi_discrete: true
  discrete_steering_dim: 9
  discrete_throttle_dim: 5
  max_steps: 600  # Clears a deadlock sooner. It is evaluated with MetaDrive's 1000.
  driving_reward: 0.5
  crash_vehicle_penalty: 4
  out_of_road_penalty: 8
train:
  steps: 10_000_000
  # Failures cost more once the cars drive. Standing costs too, or they would sit a deadlock out.
  curriculum:
    1_500_000: [env.driving_reward=0.2, env.out_of_road_penalty=12]
    4_000_000: [env.step_penalty=0.05, env.crash_vehicle_penalty=10, env.out_of_road_penalty=20]
  hyperparameters:
    n_steps: 32
    batch_size: 2048
    n_epochs: 3
    gamma: 0.996
    gae_lambda: 0.9
    ent_coef: 0.005
    learning_rate: {start: 3e-3, end: 0}
  eval: {episodes: 8, every: 50_000_000, deterministic: false, overrides: [env.max_steps=1000]}
