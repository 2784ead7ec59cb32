# DI-drive's macro-action DQN experiment (demo/metadrive/macro_env_dqn_train.py), with its settings.
# It wants a GPU, 14 cores and 8 GB for the replay buffer. docs/training.md has DI-engine's environment.
extends: md_macro
seed: 0
vector: {num_envs: 14}
train:
  library: ding
  algorithm: dqn
  steps: 1_000_000  # DI-drive trains until it is stopped
  hyperparameters:
    model:
      encoder_hidden_size_list: [128, 128, 64]
    learn:
      batch_size: 64
      learning_rate: 1e-3
      update_per_collect: 100
    collect:
      n_sample: 1000
    other:
      eps: {type: exp, start: 0.95, end: 0.1, decay: 10_000}
      replay_buffer: {replay_buffer_size: 10_000}
  eval: {episodes: 2, every: 1000}  # after each batch, as DI-drive's 50 updates come to
