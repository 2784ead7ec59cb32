# longest6: six long routes in each of Town01 to Town06, in about as many cars as the town has spawn points.
# Add env.routes=longest6.xml and run.policy=YOURS, and env.hazards=FILE.json for its scenarios.
# Without CARLA, add env.engine=native env.maps_dir=FOLDER env.camera=none.
configs:
  Town01: {env: {type: carla_multi, towns: [Town01], num_vehicles: 255}}
  Town02: {env: {type: carla_multi, towns: [Town02], num_vehicles: 101}}
  Town03: {env: {type: carla_multi, towns: [Town03], num_vehicles: 265}}
  Town04: {env: {type: carla_multi, towns: [Town04], num_vehicles: 372}}
  Town05: {env: {type: carla_multi, towns: [Town05], num_vehicles: 302}}
  Town06: {env: {type: carla_multi, towns: [Town06], num_vehicles: 436}}
overrides:
  - env.rules=longest6
  - env.scenario_order=sequential
  - env.discrete_actions=false
  - env.reward=driving
  - env.end_on_collision=false  # The benchmark counts a collision and drives on.
  - env.end_on_off_route=true
  - env.end_on_blocked=true
policies: [scripted]
episodes: 6  # Each route once.
timeout_s: 86400
