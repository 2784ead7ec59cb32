# Three marines against three, with SMAC's interface, on the native engine; needs no StarCraft II.
env:
  type: smac
  engine: native
  map: 3m
train:
  algorithm: mappo
  count: env_steps
  steps: 600_000
  hyperparameters:
    n_steps: 32
    batch_size: 2048
    n_epochs: 4
    ent_coef: 0.01
    learning_rate: {start: 3e-3, end: 0}
  eval: {episodes: 64}
