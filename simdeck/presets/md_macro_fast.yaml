# The same highway driving on the native engine: much faster, and part of the plain install.
extends: md_macro
env:
  engine: native
train:
  steps: 60_000
  hyperparameters:
    n_steps: 32
    batch_size: 128
    n_epochs: 4
    gamma: 0.95
    gae_lambda: 0.85
    ent_coef: 0.01
    learning_rate: {start: 1e-3, end: 0}
    policy_kwargs: {image_stride: 3, conv_layers: [[16, 6, 3], [16, 3, 2]], features_dim: 128}
