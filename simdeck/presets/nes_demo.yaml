# simdeck's own NES game, in which a paddle catches falling balls.
extends: nes_rom
env:
  game: catch
train:
  steps: 40_000
  hyperparameters:
    n_steps: 64
    batch_size: 128
    n_epochs: 4
    gamma: 0.95
    ent_coef: 0.01
    learning_rate: {start: 1e-3, end: 1e-4}
    policy_kwargs: {conv_layers: [[16, 8, 4], [32, 4, 2]], features_dim: 128}
  eval: {episodes: 4}
