# One car on random routes through traffic, seen from above and as a state vector. No download.
env:
  type: carla_multi
  engine: native
  routes: random
  default_vehicles: 10
  default_pedestrians: 10
  sensors:
    birds_eye: {type: birds_eye}
    state: {type: state}
  discrete_actions: false
  fixed_delta_seconds: 0.1
  reward: driving
  end_on_off_road: true
  end_on_off_route: true
  end_on_blocked: true
  blocked_s: 90
train:
  steps: 1_200_000
  hyperparameters:
    n_steps: 64
    batch_size: 1024
    n_epochs: 3
    gamma: 0.95  # Near 1, what a wait at a red light puts off is worth more than running it costs.
    gae_lambda: 0.9
    learning_rate: {start: 1e-3, end: 0}
    policy_kwargs: {log_std_init: -1, image_stride: 6, conv_layers: [[8, 4, 4]], features_dim: 16}
  eval: {episodes: 5, deterministic: false}  # With its mean alone, it may never set off again after a stop.
