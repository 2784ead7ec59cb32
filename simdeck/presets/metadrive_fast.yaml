# MetaDrive's own task on the native engine, over 1,000 maps. It is part of the plain install.
env:
  type: metadrive
  engine: native
  num_scenarios: 1000
