# MetaDrive's safe-driving task: accidents block the road, and a crash costs and does not end the episode.
env:
  type: metadrive
  num_scenarios: 100
  accident_prob: 0.8
  traffic_density: 0.05
  crash_vehicle_done: false
  crash_object_done: false
  # MetaDrive's own reward pays for detours, and prices a crash at 5 m of road.
  speed_reward: 0
  success_reward: 40
  out_of_road_penalty: 40
