# Tactical driving from a state vector: overtake, slow for bends and give way, on 1,000 mixed maps.
env:
  type: md_macro
  engine: native
  observation: state
  ego_control: tactical
  map: 4
  environment_num: 1000
  lane_num: 3
  lane_width: 3.5
  traffic_model: yielding
  traffic_speed_kmh: [15, 40]  # Around the 30 km/h at which the ego starts, so that some must be overtaken.
  traffic_mode: circulate
  traffic_density: 0.15
  speed_reward: 0
  slow_penalty: 0
  step_penalty: 0.05
  crash_vehicle_penalty: 10
  crash_object_penalty: 10
  out_of_road_penalty: 10
  max_steps: 180
train:
  steps: 300_000
  hyperparameters:
    n_steps: 32
    n_epochs: 6
    gamma: 0.97
    gae_lambda: 0.85
    ent_coef: 0.01
    learning_rate: {start: 2e-3, end: 0}
  eval: {episodes: 40}
