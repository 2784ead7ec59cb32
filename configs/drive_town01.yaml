# Random routes through Town01 on the stand-in, for an agent of configs/train_drive.yaml.
# Add env.maps_dir=FOLDER for the town's file, or env.engine=launch for CARLA itself.
extends: drive_carla
env: {towns: [Town01], num_vehicles: 0}
wrappers: [normalize_observation]
run: {episodes: 20}
