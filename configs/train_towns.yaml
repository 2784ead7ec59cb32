# Learns the driving task in three of CARLA's towns on `native`, among 30 cars and hazards.
# CARLA_MAPS is a folder with the towns' files. The same config then tries the agent in another town.
extends: drive_carla
env:
  towns: [DemoTown, Town02, Town10HD]
  maps_dir: "${CARLA_MAPS:-maps}"
  default_vehicles: 30
  hazards: random
  neighbours: 4
wrappers: [drive_caution.py:ChargeHaste]
train:
  steps: 2_000_000
  hyperparameters: {gamma: 0.97}
  eval: {episodes: 0}
