# DQN learns to overtake on maps 0-999 of the fast engine, and is evaluated on maps that it has not seen.
seed: 0
env:
  type: md_macro  # with DI-drive's own reward
  engine: native
  environment_num: 1000
  rgb_clip: false
wrappers:
  - crop: {top: 10, bottom: 94, left: 80, right: 80}  # 45 m ahead, 3 m behind and 10 m to each side
  - resize: {width: 10, height: 12}
  - normalize_observation: {clip: 5}
vector: {num_envs: 16, workers: 2}
train:
  library: sb3
  algorithm: dqn  # it replays each step many times, and steps cost more here than updates
  steps: 40_000
  threads: 1
  hyperparameters:
    learning_rate: {start: 5e-4, end: 5e-5}
    learning_starts: 400
    batch_size: 128
    train_freq: 1
    gradient_steps: 6
    n_steps: 3
    gamma: 0.9
    target_update_interval: 400
    exploration_fraction: 0.3
    exploration_initial_eps: 0.5
    exploration_final_eps: 0.02
    policy_kwargs: {net_arch: [128, 64]}
  eval:
    episodes: 8
    every: 10_000
    overrides: [env.start_seed=1000]
