# 40 cars, each with an agent, share a roundabout.
env:
  type: metadrive_multi
  scene: roundabout
