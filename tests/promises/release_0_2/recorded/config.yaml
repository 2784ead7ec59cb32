format: 1
imports: []
seed: 0
env:
  type: gymnasium
  render_mode: null
  id: CartPole-v1
wrappers: []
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
  episodes: 1
  policy: random
  policy_options: {}
  scored_agents: null
  videos: 0
  show_observations: false
  dataset: true
  reset_options:
    low: -0.01
    high: 0.01
train: null
