# Highway driving with macro actions and a top-down view, on the MetaDrive simulator.
env:
  type: md_macro
  engine: metadrive
