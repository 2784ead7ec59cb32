# A driver that keeps to a cost limit, trained on the native engine. See docs/metadrive-continuous.md.
extends: [metadrive_driver, metadrive_safe]
env: {num_scenarios: 1000, driving_reward: 1}
train:
  cost_limit: 2
