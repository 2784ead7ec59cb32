# The CoRL 2017 benchmark: four tasks of 25 routes in two towns, under training and unseen weathers.
# Add run.policy=YOURS. Without CARLA, add env.engine=standin env.maps_dir=FOLDER.
configs:
  Town01 straight: {env: {type: carla_multi, scenarios: TOWN1_STRAIGHT}}
  Town01 one curve: {env: {type: carla_multi, scenarios: TOWN1_ONE_CURVE}}
  Town01 navigation: {env: {type: carla_multi, scenarios: TOWN1_NAVIGATION}}
  Town01 navigation in traffic: {env: {type: carla_multi, scenarios: TOWN1_NAVIGATION_DYNAMIC}}
  Town02 straight: {env: {type: carla_multi, scenarios: TOWN2_STRAIGHT}}
  Town02 one curve: {env: {type: carla_multi, scenarios: TOWN2_ONE_CURVE}}
  Town02 navigation: {env: {type: carla_multi, scenarios: TOWN2_NAVIGATION}}
  Town02 navigation in traffic: {env: {type: carla_multi, scenarios: TOWN2_NAVIGATION_DYNAMIC}}
overrides:
  - env.scenario_order=sequential
  - env.send_measurements=true
  - env.end_on_collision=false  # The benchmark counts a collision and drives on.
policies: [scripted]
matrix:
  env.weathers:
    - [ClearNoon, WetNoon, HardRainNoon, ClearSunset]
    - [WetCloudyNoon, SoftRainSunset]
episodes: 25  # Each route once, under a weather drawn from the list.
timeout_s: 14400
