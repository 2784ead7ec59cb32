# The driving task that drive_metadrive has too, on random routes through DemoTown on `native`. No download.
env:
  type: drive_carla
  engine: native
  default_vehicles: 6
train:
  steps: 1_500_000
  hyperparameters:
    n_steps: 64
    batch_size: 1024
    n_epochs: 3
    gamma: 0.95  # Near 1, what a wait at a red light puts off is worth more than running it costs.
    gae_lambda: 0.9
    learning_rate: {start: 1e-3, end: 0}
    policy_kwargs: {log_std_init: -1}
  eval: {deterministic: false}  # With its mean alone, it may never set off again after a stop.
