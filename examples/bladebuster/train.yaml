# PPO learns BladeBuster from pixels:  simdeck train train.yaml env.rom=BladeBuster.nes
extends: nes_rom
seed: 0
env: {engine: native, game: game.yaml, max_steps: 7200}
wrappers:
  - frame_skip: {skip: 8, max_pool: true}
  - grayscale
  - resize: {width: 36, height: 36}
  - noop_reset: {max_noops: 8}  # The game itself starts alike every time.
  - sticky_actions
  - frame_stack: {size: 2}
  - clip_reward
vector: {num_envs: 16, executor: serial}
run: {episodes: 30}
train:
  library: sb3
  algorithm: ppo
  steps: 150_000
  threads: 1
  hyperparameters:
    n_steps: 128
    batch_size: 256
    n_epochs: 3
    gamma: 0.97
    ent_coef: 0.01
    learning_rate: {start: 7e-4, end: 0}
    policy_kwargs: {features_extractor_kwargs: {features_dim: 128}}
  eval: {episodes: 0, deterministic: false}  # It plays as it trained, sampling.
