# A driver for metadrive_safe that keeps to a cost limit, trained on the native engine.
# See docs/metadrive.md.
extends: [metadrive_driver, metadrive_safe]
env: {driving_reward: 1, crash_vehicle_penalty: 5, crash_object_penalty: 5}  # As metadrive_safe has them.
train:
  cost_limit: 2
