# DQN learns to overtake on maps 0-999 of the fast engine, and is evaluated on maps that it has not seen.
extends: md_macro_fast
seed: 0
env:
  environment_num: 1000
  rgb_clip: false
wrappers:
  - crop: {top: 10, bottom: 90, left: 82, right: 82}  # 45 m ahead, 5 m behind and 9 m to each side
  - resize: {width: 12, height: 20}
vector: {num_envs: 4, executor: serial}
train:
  library: sb3
  algorithm: dqn  # it replays each step many times, and steps cost more here than updates
  steps: 12_000
  threads: 1
  hyperparameters:
    learning_rate: {start: 1e-3, end: 1e-4}
    learning_starts: 400
    batch_size: 64
    train_freq: 1
    gradient_steps: 3
    n_steps: 2
    gamma: 0.9
    target_update_interval: 200
    exploration_fraction: 0.3
    exploration_initial_eps: 0.7
    exploration_final_eps: 0.03
    policy_kwargs: {net_arch: [128, 64]}
  eval:
    episodes: 10
    every: 4000
    overrides: [env.start_seed=1000]
