# The learner beside this file balances CartPole in a few seconds, without torch.
imports: [cross_entropy.py]
env: {type: gymnasium, id: CartPole-v1}
vector: {num_envs: 16, executor: serial}
train:
  library: cross_entropy
  algorithm: linear
  steps: 60_000
  hyperparameters: {elite_share: 0.25}
  eval: {episodes: 5}
