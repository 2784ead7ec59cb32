# PPO learns to command one army of sc2_1v1 against the scripted player. For self-play, set
# train.opponents.player_2=self.
extends: sc2_1v1
seed: 0
env:
  battle_reward: 0.002
  ask_abilities: false
  feature: {spatial_size: [48, 64]}
wrappers:
  - sc2_discrete: {delay: 16}
vector: {num_envs: 4, executor: serial}
train:
  library: sb3
  steps: 20_000
  threads: 1
  opponents: {player_2: scripted}
  hyperparameters:
    n_steps: 128
    batch_size: 128
    ent_coef: 0.01
    learning_rate: {start: 2e-3, end: 2e-4}
  eval: {episodes: 10}
