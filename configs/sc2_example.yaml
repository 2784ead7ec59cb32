# Focus fire against a Zerg bot in the stand-in's arena, with a film of the first game.
# For the real game, add env.engine=launch env.map=KairosJunctionLE env.max_game_loops=100000.
extends: sc2_demo
seed: 0
env:
  race: terran
  bot: {race: zerg, difficulty: medium_hard}
  battle_reward: 0.001
run:
  episodes: 5
  policy: scripted
  videos: 1
