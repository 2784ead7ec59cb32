# The baselines for configs/train_md.yaml, on 50 maps outside its own. For the agent, add run.policy=FOLDER.
name: MetaDrive on unseen maps
configs:
  unseen maps:
    extends: ../train_md.yaml
    env: {start_seed: 2000, environment_num: 1_000_000}  # so many that no map is drawn twice
    vector: !replace {num_envs: 1}
policies:
  - random
  - constant: {action: 1}  # IDLE
  - constant: {action: 3}  # FASTER
matrix:
  env.engine: [native, metadrive]
episodes: 50
