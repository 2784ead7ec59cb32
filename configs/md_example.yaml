# Train on the fast engine's maps 0-999, and evaluate on maps that training never saw.
extends: md_macro_fast
seed: 0
env:
  environment_num: 1000
  traffic_density: 0.2
  rgb_clip: false
wrappers:
  - resize: {width: 84, height: 84}
  - channels_first
vector: {num_envs: 4}
run: {episodes: 4, policy: scripted}
train:
  library: sb3
  algorithm: ppo
  steps: 100000
  eval:
    overrides: [env.start_seed=1000]
