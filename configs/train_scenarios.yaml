# A driver for recorded scenes. Name a folder of them: simdeck train THIS env.data_directory=scenes
env:
  type: metadrive_scenario
  engine: native
  checkpoint_sides: true
  reactive_traffic: true
  crash_vehicle_done: true
  crash_object_done: true
  crash_human_done: true
  crash_vehicle_penalty: 5
  crash_object_penalty: 5
  crash_human_penalty: 5
  driving_reward: 0.3
  lateral_penalty: 0.3
  on_lane_line_penalty: 0.3
  no_negative_reward: false
  max_steps: 400
train:
  steps: 3_000_000
  hyperparameters:
    n_steps: 32
    batch_size: 2048
    n_epochs: 4
    gamma: 0.98
    gae_lambda: 0.9
    learning_rate: {start: 1.5e-3, end: 0}
    policy_kwargs: {log_std_init: -1}
  eval: {episodes: 50}
