# Learns the driving task on MetaDrive. configs/drive_town01.yaml then tries the agent in CARLA.
extends: drive_metadrive
seed: 0
env: {blocked_s: 5, max_steps: 600}
wrappers:
  - drive_caution.py:ChargeHaste
  - normalize_observation
  - clip_reward: {low: -0.5}  # At their full size, the penalties teach a beginner to stay parked.
vector: {num_envs: 16, executor: serial}
train:
  library: sb3
  steps: 400_000
  threads: 1
  curriculum:
    80000: [env.blocked_s=30, wrappers.2.low=-2]  # Once it drives, it may wait out a red light.
  hyperparameters:
    n_steps: 128
    batch_size: 256
    n_epochs: 6
    gamma: 0.98
    gae_lambda: 0.9
    ent_coef: 0.005
    learning_rate: {start: 1.5e-3, end: 0}
    policy_kwargs: {log_std_init: -0.7}
  # It plays as it trained, sampling. With its mean alone, it may never set off again after a stop.
  eval: {episodes: 0, deterministic: false}
