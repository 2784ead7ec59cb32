# The three cars of carla_demo learn one shared policy, from a small camera image and their measurements.
extends: carla_demo
seed: 0
env:
  reward: corl2017
  width: 36
  height: 36
  send_measurements: true
wrappers:
  - frame_skip: {skip: 4}
  - normalize_observation: {key: measurements}
  - normalize_reward
vector: {num_envs: 2, executor: serial}
train:
  library: sb3
  algorithm: ppo
  steps: 100_000
  threads: 1
  hyperparameters:
    n_steps: 128
    batch_size: 128
    n_epochs: 6
    gamma: 0.95
    ent_coef: 0.01
    learning_rate: 1e-3
    policy_kwargs: {features_extractor_kwargs: {cnn_output_dim: 32}}
  eval: {episodes: 3}
