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
  library: ding
  algorithm: dqn
  steps: 512
  hyperparameters:
    discount_factor: 0.1
    collect:
      n_sample: 32
    learn:
      batch_size: 16
      update_per_collect: 8
      learning_rate: 0.003
    model:
      encoder_hidden_size_list:
      - 8
      - 8
  device: auto
  threads: 1
  checkpoint_every: null
  eval:
    episodes: 4
    every: 512
    overrides: []
    deterministic: true
