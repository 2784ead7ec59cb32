# Learns the driving task on MetaDrive. configs/drive_town01.yaml then tries the agent in CARLA.
extends: drive_metadrive
seed: 0
env: {blocked_s: 20}
wrappers: [normalize_observation]
vector: {num_envs: 16, executor: serial}
train:
  library: sb3
  algorithm: ppo
  steps: 160_000
  threads: 1
  hyperparameters:
    n_steps: 128
    batch_size: 256
    n_epochs: 8
    gamma: 0.98
    gae_lambda: 0.9
    learning_rate: 1e-3
    policy_kwargs: {log_std_init: -1.0}
  eval: {episodes: 4}
