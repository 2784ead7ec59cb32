# DQN learns to overtake on maps 0-999 of the fast engine, and is evaluated on maps that it has not seen.
extends: md_macro_fast
seed: 0
env:
  environment_num: 1000
  rgb_clip: false
  # Few episodes get past the first block's cars, so training saves time by leaving out the others.
  traffic_range_m: 100
  max_steps: 13
wrappers:
  - crop: {top: 10, bottom: 94, left: 80, right: 80}  # 45 m ahead, 3 m behind and 10 m to each side
  - resize: {width: 10, height: 12}
  - normalize_observation: {clip: 5}
vector: {num_envs: 8, workers: 2}
train:
  library: sb3
  algorithm: dqn  # it replays each step many times, and steps cost more here than updates
  steps: 60_000
  threads: 1
  hyperparameters:
    learning_rate: {start: 5e-4, end: 5e-5}
    learning_starts: 400
    batch_size: 128
    train_freq: 1
    gradient_steps: 2
    n_steps: 3
    gamma: 0.9
    target_update_interval: 400
    exploration_fraction: 0.3
    exploration_initial_eps: 0.5
    exploration_final_eps: 0.02
    policy_kwargs: {net_arch: [128, 64]}
  eval:
    episodes: 20
    every: 15_000
    overrides: [env.start_seed=1000, env.traffic_range_m=250, env.max_steps=300]  # the defaults again
