# The driving task that drive_metadrive has too, on random routes through CARLA's stand-in. No download.
env:
  type: drive_carla
  engine: standin
  default_vehicles: 6
