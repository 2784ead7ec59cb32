# pip install ./examples/plugin && simdeck train examples/plugin/corridor.yaml
env:
  type: corridor
  length: 7
wrappers:
  - step_cost: {cost: 0.05}
vector: {num_envs: 4, executor: serial}
train:
  steps: 2048
  hyperparameters: {n_steps: 64, learning_rate: 3e-3}
