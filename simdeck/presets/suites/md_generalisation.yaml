# MetaDrive on 100 training maps and on 100 unseen ones, in light and dense traffic. Add run.policy=YOURS.
configs:
  training maps:
    extends: md_macro
    env: {start_seed: 0, environment_num: 100}
  unseen maps:
    extends: md_macro
    env: {start_seed: 1000, environment_num: 100}
policies:
  - random
  - constant: {action: 1}
  - scripted
matrix:
  env.traffic_density: [0.1, 0.3]
episodes: 50
