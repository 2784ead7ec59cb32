format: 1
imports: []
seed: 0
env:
  type: nes
  render_mode: null
  engine: libretro
  core: null
  timing: null
  rom: null
  game: catch
  state: null
  actions: null
  observation: screen
  players: 1
  reward: null
  max_steps: 400
wrappers:
- frame_skip:
    key: null
    skip: 4
    max_pool: true
- grayscale:
    key: null
- resize:
    key: null
    width: 64
    height: 73
    interpolation: area
- crop:
    key: null
    top: 8
    bottom: 5
    left: 0
    right: 0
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
  episodes: 2
  policy: scripted
  policy_options: {}
  scored_agents: null
  videos: 0
  show_observations: false
  dataset: false
  reset_options: {}
train: null
