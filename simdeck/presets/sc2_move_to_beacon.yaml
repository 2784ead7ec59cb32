# pysc2's mini-game MoveToBeacon, rewarded by its score; needs StarCraft II and the map.
env:
  type: sc2
  map: MoveToBeacon
  bot: null
  score_reward: true
