# Three cars cross a junction with traffic lights, on the CPU stand-in for CARLA. No download.
env:
  type: carla_multi
  engine: standin
  scenarios: DEMO_JUNCTION
  reward: driving
train:
  steps: 400_000
  hyperparameters:
    n_steps: 256
    batch_size: 256
    n_epochs: 4
    gamma: 0.98
    gae_lambda: 0.9
    ent_coef: {start: 0.02, end: 0}
    learning_rate: {start: 1e-3, end: 0}
    policy_kwargs: {image_stride: 2, conv_layers: [[16, 6, 3], [16, 3, 2]], features_dim: 64}
  eval: {episodes: 2, deterministic: false}  # A frame shows no speed, so it holds one by mixing actions.
