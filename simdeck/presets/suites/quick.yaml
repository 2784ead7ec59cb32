# All four backends with no download, under a random and a scripted policy.
configs:
  nes_demo: {extends: nes_demo, run: {episodes: 5}}
  md_macro: {extends: md_macro, env: {environment_num: 100}, run: {episodes: 5}}
  md_macro_fast: {extends: md_macro_fast, env: {environment_num: 100}, run: {episodes: 10}}
  carla_demo: {extends: carla_demo, run: {episodes: 2}}
  sc2_demo: {extends: sc2_demo, run: {episodes: 3}}
policies: [random, scripted]
