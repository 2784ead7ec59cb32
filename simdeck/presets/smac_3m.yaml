# Three marines against three, with SMAC's interface, on the native engine; needs no StarCraft II.
env:
  type: smac
  engine: native
  map: 3m
