# The arena of sc2_demo with six actions and twelve numbers, for any RL library.
extends: sc2_demo
env:
  battle_reward: 0.002
  ask_abilities: false
  feature: {spatial_size: [48, 64]}
wrappers:
  - sc2_discrete: {delay: 8}
train:
  steps: 96_000
  hyperparameters:
    n_steps: 256
    batch_size: 128
    ent_coef: 0.01
