# 30 cars, each with an agent, cross an intersection that has no signals.
env:
  type: metadrive_multi
  scene: intersection
  # MetaDrive's own reward pays for detours, and prices a crash at 10 m of road.
  speed_reward: 0
  success_reward: 40
  out_of_road_penalty: 40
  crash_vehicle_penalty: 40
  crash_object_penalty: 40
