# Random routes through Town01 on the stand-in, for an agent of configs/train_drive.yaml.
# CARLA_MAPS is a folder with the town's file, Town01.xodr.
extends: drive_carla
env: {towns: [Town01], maps_dir: "${CARLA_MAPS:-maps}", num_vehicles: 0}
wrappers: [normalize_observation]
run: {episodes: 20}
