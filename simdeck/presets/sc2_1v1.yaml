# Two agents with equal armies in the stand-in's arena; needs no StarCraft II.
env:
  type: sc2_multi
  engine: standin
  max_game_loops: 2000
