# MetaDrive's default task on the native engine, with the observation and reward that learn it fastest.
extends: metadrive_fast
env:
  observation: route
  driving_reward: 0.3
train:
  steps: 3_000_000
  hyperparameters:
    n_steps: 32
    batch_size: 2048
    n_epochs: 4
    gamma: 0.985
    gae_lambda: 0.9
    learning_rate: {start: 3e-3, end: 0}
    policy_kwargs: {log_std_init: -0.7}
