# PPO learns simdeck's own NES game from pixels, on one core.
extends: nes_demo
seed: 0
wrappers:
  - inherit
  - resize: {width: 36, height: 36}  # the smallest image that gets a CNN
  - frame_stack: {size: 2}
vector: {num_envs: 8, executor: serial}
run: {episodes: 20}
train:
  library: sb3
  algorithm: ppo
  steps: 30_000
  threads: 1
  hyperparameters:
    n_steps: 128
    batch_size: 128
    n_epochs: 4
    gamma: 0.95
    ent_coef: 0.01
    learning_rate: {start: 1e-3, end: 1e-4}
    policy_kwargs: {features_extractor_kwargs: {features_dim: 128}}
  eval: {episodes: 3}
