# simdeck bench configs/suites/example.yaml
name: Traffic density against policy
configs: [md_macro_fast]
overrides: [env.environment_num=100]
policies:
  - random
  - constant: {action: 1}  # IDLE
  - scripted
seeds: [0, 1]
episodes: 10
matrix:
  env.traffic_density: [0.1, 0.3]
