# pysc2's mini-game MoveToBeacon, rewarded by its score; needs StarCraft II and the map.
env:
  type: sc2
  map: MoveToBeacon
  bot: null
  score_reward: true
  feature: {unknown_ids: zero}  # DI-star's tables lack the mini-games' own units, such as the beacon.
