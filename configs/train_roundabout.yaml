# As train_intersection.yaml, at the roundabout, where trips are longer.
extends: train_intersection.yaml
env: {scene: roundabout, max_steps: 700}
vector: {num_envs: 12}
train:
  steps: 16000000
  curriculum: !replace
    5000000: [env.driving_reward=0.025, env.crash_vehicle_penalty=0.6, env.out_of_road_penalty=0.6]
