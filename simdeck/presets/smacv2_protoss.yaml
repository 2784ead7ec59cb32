# SMACv2's five Protoss units against five, on the native engine; needs no StarCraft II.
env:
  type: smacv2
  engine: native
  map: 10gen_protoss
  mend_sightings: true
train:
  algorithm: mappo
  count: env_steps
  steps: 2_000_000
  hyperparameters:
    n_steps: 32
    batch_size: 2048
    n_epochs: 4
    ent_coef: 0.01
    learning_rate: {start: 3e-3, end: 0}
  eval: {episodes: 128}
