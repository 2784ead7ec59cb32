# Three marines against three, with SMAC's interface, in the stand-in; needs no StarCraft II.
env:
  type: smac
  engine: standin
  map: 3m
