format: 1
imports: []
seed: 0
env:
  type: gymnasium
  render_mode: null
  id: CartPole-v1
wrappers:
- normalize_observation:
    key: null
    clip: 10.0
    statistics: null
    frozen: false
runtime:
  python: current
  packages: []
vector:
  num_envs: 1
  executor: null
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
  algorithm: ppo
  steps: 64
  hyperparameters:
    n_steps: 32
    batch_size: 32
    policy_kwargs:
      net_arch:
      - 4
  device: auto
  threads: 1
  checkpoint_every: 64
  eval:
    episodes: 2
    every: 64
    overrides: []
    deterministic: true
