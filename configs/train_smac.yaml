# Masked PPO learns the three marines of smac_3m, with one network for all of them.
extends: smac_3m
seed: 0
vector: {num_envs: 4, executor: serial}
train:
  library: sb3
  algorithm: maskable_ppo
  steps: 120_000
  threads: 1
  hyperparameters:
    n_steps: 128
    batch_size: 256
    n_epochs: 6
    learning_rate: {start: 1.5e-3, end: 0}
    gamma: 0.98
    ent_coef: 0.003
  eval: {episodes: 32}
