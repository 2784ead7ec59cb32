# 40 cars, each with an agent, share a roundabout.
extends: metadrive_intersection
env:
  scene: roundabout
