# The driving task that drive_carla has too, on MetaDrive's maps and the native engine. No download.
env:
  type: drive_metadrive
  engine: native
  map: 3
  num_scenarios: 100
  random_traffic: true
