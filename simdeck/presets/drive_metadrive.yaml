# The driving task that drive_carla has too, on MetaDrive's maps and the native engine. No download.
env:
  type: drive_metadrive
  engine: native
  map: 3
  num_scenarios: 100
  random_traffic: true
train:
  steps: 300_000
  hyperparameters:
    n_epochs: 6
    gamma: 0.98
    gae_lambda: 0.9
    learning_rate: {start: 1.5e-3, end: 0}
    policy_kwargs: {log_std_init: -0.7}
  eval: {deterministic: false}  # With its mean alone, it may never set off again after a stop.
