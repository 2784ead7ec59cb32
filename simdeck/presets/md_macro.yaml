# Highway driving with macro actions and a top-down view, on the MetaDrive simulator.
env:
  type: md_macro
  engine: metadrive
  # Under DI-drive's own reward, a crash costs less than five steps behind a slow car.
  speed_reward: 0
  slow_penalty: 0
  step_penalty: 0.03
  crash_vehicle_penalty: 10
  crash_object_penalty: 10
  out_of_road_penalty: 10
