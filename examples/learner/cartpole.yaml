# The learner beside this file learns to balance CartPole in a few seconds, without torch.
imports: [cross_entropy.py]
env: {type: gymnasium, id: CartPole-v1}
wrappers:
  - time_limit: {max_steps: 200}
vector: {num_envs: 16, executor: serial}
train:
  library: cross_entropy
  algorithm: linear
  steps: 30_000
  hyperparameters: {noise: 0.3}  # with less, the search often settles before it can balance
  eval: {episodes: 5}
