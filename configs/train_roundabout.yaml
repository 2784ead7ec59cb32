# As train_intersection.yaml, at the roundabout.
extends: train_intersection.yaml
env: {scene: roundabout}
