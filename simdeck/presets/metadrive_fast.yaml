# MetaDrive's own task on the native engine, over 1,000 maps. It is part of the plain install.
env:
  type: metadrive
  engine: native
  num_scenarios: 1000
  # MetaDrive's own reward pays for detours, and prices a crash at 5 m of road.
  speed_reward: 0
  success_reward: 40
  out_of_road_penalty: 40
  crash_vehicle_penalty: 40
  crash_object_penalty: 40
