# SAC swings Gymnasium's pendulum up, on one core.
env: {type: gymnasium, id: Pendulum-v1}
seed: 0
train:
  algorithm: sac
  steps: 8_000
  threads: 1
  hyperparameters:
    learning_rate: 2e-3
    gamma: 0.98
    tau: 0.02
    batch_size: 128
    policy_kwargs: {net_arch: [64, 64]}
  eval: {episodes: 10, every: 4_000}
