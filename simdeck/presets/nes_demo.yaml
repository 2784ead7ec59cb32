# simdeck's own NES game, in which a paddle catches falling balls.
extends: nes_rom
env:
  game: catch
