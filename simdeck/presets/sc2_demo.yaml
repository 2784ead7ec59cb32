# A Terran army against a Protoss bot in the stand-in's arena; needs no StarCraft II.
env:
  type: sc2
  engine: standin
  bot: {race: protoss}
  max_game_loops: 2000
