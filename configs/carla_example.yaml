# Two learning cars and a pedestrian on autopilot share a junction with background traffic.
# It runs on the stand-in. For CARLA itself, set engine: launch and give places in one of its towns.
extends: carla_demo
seed: 0
env:
  scenarios:
    name: busy junction
    map: DemoTown
    max_steps: 900
    weathers: [ClearNoon, HardRainNoon, ClearSunset]
    num_vehicles: 6
    num_pedestrians: 8
    actors:
      through: {start: [-35, 1.75, 0], end: [40, 1.75, 0]}
      turning: {start: [35, -1.75, 0], end: [-1.75, 30, 0]}
      walker: {start: [-18, 5.5, 0], end: [-18, -5.5, 0]}
      above: {start: [0, 0, 35], pitch: -90}
  actors:
    turning: {reward: custom}
    walker: {type: pedestrian, driver: autopilot}
    above: {type: camera, width: 336, height: 336}  # It films only for videos.
  discrete_actions: false
  send_measurements: true
wrappers:
  - frame_stack: {size: 2, key: image}
run: {episodes: 2, policy: scripted}
