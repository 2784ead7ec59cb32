# As train_intersection.yaml, at the roundabout.
extends: train_intersection.yaml
env: {scene: roundabout, max_steps: 700}
vector: {num_envs: 6}
train: {steps: 8000000}
