# MetaDrive's default task on the native engine, with the observation, actions and reward that learn fastest.
extends: metadrive_fast
env:
  observation: route
  # Continuous actions soon lose their spread, and with it the other ways past a car.
  discrete_action: true
  use_multi_discrete: true
  discrete_steering_dim: 9
  discrete_throttle_dim: 5
  driving_reward: 0.1
train: !replace
  steps: 5_000_000
  hyperparameters:
    n_steps: 32
    batch_size: 2048
    n_epochs: 3
    gae_lambda: 0.9
    ent_coef: 0.002
    learning_rate: {start: 3e-3, end: 0}
  eval: {episodes: 50, deterministic: false}  # Between two steps of the grid it steers by mixing them.
