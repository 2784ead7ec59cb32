# simdeck's own NES game under the preprocessing that is usual for Atari.
# For another game, set env.rom, and env.game to `detect` or to a definition (docs/nes.md).
extends: nes_demo
seed: 0
env:
  max_steps: 3600  # frames: one minute
wrappers:
  - frame_skip: {skip: 4, max_pool: true}
  - sticky_actions
  - episodic_life
  - grayscale
  - resize: {width: 84, height: 84}
  - channels_first
  - frame_stack: {size: 4}
run:
  episodes: 5
  policy: scripted
  videos: 1
