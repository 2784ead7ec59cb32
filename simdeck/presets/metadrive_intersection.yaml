# 30 cars, each with an agent, cross an intersection that has no signals.
env:
  type: metadrive_multi
  scene: intersection
