# MetaDrive's safe-driving task: accidents block the road, and a crash costs and does not end the episode.
env:
  type: metadrive
  num_scenarios: 100
  accident_prob: 0.8
  traffic_density: 0.05
  crash_vehicle_done: false
  crash_object_done: false
