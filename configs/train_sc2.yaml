# PPO learns to command the army of sc2_demo, through the six orders of the wrapper sc2_discrete.
extends: sc2_train
seed: 0
vector: {num_envs: 4, executor: serial}
train:
  library: sb3
  algorithm: ppo
  steps: 20_000
  threads: 1
  hyperparameters:
    n_steps: 256
    batch_size: 128
    ent_coef: 0.01
    learning_rate: 1e-3
  eval: {episodes: 10}
