# Any NES ROM, given as env.rom=PATH, in small grey frames.
env:
  type: nes
  game: detect
wrappers:
  - frame_skip: {skip: 4, max_pool: true}
  - grayscale
  - resize: {width: 64, height: 73}
  - crop: {top: 8, bottom: 5}
