# pysc2's mini-game DefeatZerglingsAndBanelings, rewarded by its score; needs StarCraft II and the map.
extends: sc2_move_to_beacon
env:
  map: DefeatZerglingsAndBanelings
