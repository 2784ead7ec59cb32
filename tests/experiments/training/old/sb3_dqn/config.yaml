format: 1
imports: []
seed: 0
env:
  type: tests.experiments.training.envs:Cue
  offset: 500
wrappers:
- normalize_observation:
    key: null
    clip: 10.0
    statistics: null
    frozen: false
- normalize_reward:
    clip: 10.0
    statistics: null
    frozen: false
    gamma: 0.99
runtime:
  python: current
  packages: []
vector:
  num_envs: 2
  executor: serial
  workers: null
  autoreset: next_step
  overrides: []
  threads: 1
  timeout_s: 120.0
  start_timeout_s: 600.0
  max_restarts: 5
  ray:
    address: auto
    num_cpus: 1.0
    num_gpus: 0.0
    resources: {}
run:
  episodes: 10
  policy: random
  policy_options: {}
  videos: 0
  reset_options: {}
train:
  library: sb3
  algorithm: dqn
  steps: 512
  hyperparameters:
    learning_starts: 16
    train_freq: 2
    gamma: 0
    learning_rate: 0.01
    policy_kwargs:
      net_arch:
      - 8
  device: auto
  threads: 1
  checkpoint_every: null
  eval:
    episodes: 4
    every: 512
    overrides: []
    deterministic: true
