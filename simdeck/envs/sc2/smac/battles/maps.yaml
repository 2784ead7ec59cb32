# SMAC's maps, from the triggers in their files. Each is a `Battle`.
3m:
  allies: [{unit: marine, count: 3, at: [9, 16]}]
  enemies: [{unit: marine, count: 3, at: [23, 16]}]
  ground: lane
  limit: 60
8m:
  allies: [{unit: marine, count: 8, at: [9, 16]}]
  enemies: [{unit: marine, count: 8, at: [23, 16]}]
  ground: lane
  limit: 120
25m:
  allies: [{unit: marine, count: 25, at: [9, 16]}]
  enemies: [{unit: marine, count: 25, at: [23, 16]}]
  ground: lane
  limit: 150
5m_vs_6m:
  allies: [{unit: marine, count: 5, at: [9, 16]}]
  enemies: [{unit: marine, count: 6, at: [23, 16]}]
  ground: lane
  limit: 70
8m_vs_9m:
  allies: [{unit: marine, count: 8, at: [9, 16]}]
  enemies: [{unit: marine, count: 9, at: [23, 16]}]
  ground: lane
  limit: 120
10m_vs_11m:
  allies: [{unit: marine, count: 10, at: [9, 16]}]
  enemies: [{unit: marine, count: 11, at: [23, 16]}]
  ground: lane
  limit: 150
27m_vs_30m:
  allies: [{unit: marine, count: 27, at: [9, 16]}]
  enemies: [{unit: marine, count: 30, at: [23, 16]}]
  ground: lane
  limit: 180
MMM:
  allies:
    - {unit: marine, count: 7, at: [9, 16]}
    - {unit: marauder, count: 2, at: [9, 16]}
    - {unit: medivac, at: [9, 16]}
  enemies:
    - {unit: marine, count: 7, at: [23, 16]}
    - {unit: marauder, count: 2, at: [23, 16]}
    - {unit: medivac, at: [23, 16]}
  ground: lane
  limit: 150
MMM2:
  allies:
    - {unit: marine, count: 7, at: [9, 16]}
    - {unit: marauder, count: 2, at: [9, 16]}
    - {unit: medivac, at: [9, 16]}
  enemies:
    - {unit: marine, count: 8, at: [23, 16]}
    - {unit: marauder, count: 3, at: [23, 16]}
    - {unit: medivac, at: [23, 16]}
  ground: lane
  limit: 180
2s3z:
  allies: [{unit: stalker, count: 2, at: [9, 16]}, {unit: zealot, count: 3, at: [9, 16]}]
  enemies: [{unit: stalker, count: 2, at: [23, 16]}, {unit: zealot, count: 3, at: [23, 16]}]
  ground: lane
  limit: 120
  enemy_types: [zealot, stalker]
3s5z:
  allies: [{unit: stalker, count: 3, at: [9, 16]}, {unit: zealot, count: 5, at: [9, 16]}]
  enemies: [{unit: stalker, count: 3, at: [23, 16]}, {unit: zealot, count: 5, at: [23, 16]}]
  ground: lane
  limit: 150
  enemy_types: [zealot, stalker]
3s5z_vs_3s6z:
  allies: [{unit: stalker, count: 3, at: [9, 16]}, {unit: zealot, count: 5, at: [9, 16]}]
  enemies: [{unit: stalker, count: 3, at: [23, 16]}, {unit: zealot, count: 6, at: [23, 16]}]
  ground: lane
  limit: 170
  enemy_types: [zealot, stalker]
3s_vs_3z:
  allies: [{unit: stalker, count: 3, at: [9, 16]}]
  enemies: [{unit: zealot, count: 3, at: [23, 16]}]
  ground: open
  limit: 150
3s_vs_4z:
  allies: [{unit: stalker, count: 3, at: [9, 16]}]
  enemies: [{unit: zealot, count: 4, at: [23, 16]}]
  ground: open
  limit: 200
3s_vs_5z:
  allies: [{unit: stalker, count: 3, at: [9, 16]}]
  enemies: [{unit: zealot, count: 5, at: [23, 16]}]
  ground: open
  limit: 250
1c3s5z:
  allies:
    - {unit: colossus, at: [9, 16]}
    - {unit: stalker, count: 3, at: [9, 16]}
    - {unit: zealot, count: 5, at: [9, 16]}
  enemies:
    - {unit: colossus, at: [23, 16]}
    - {unit: stalker, count: 3, at: [23, 16]}
    - {unit: zealot, count: 5, at: [23, 16]}
  ground: lane
  limit: 180
2m_vs_1z:
  allies: [{unit: marine, at: [13, 12]}, {unit: marine, at: [19, 12]}]
  enemies: [{unit: zealot, at: [16, 19]}]
  ground: octagon
  limit: 150
  goal: [[13, 12], [19, 12]]
corridor:
  allies: [{unit: zealot, count: 6, at: [19.04, 19.12]}]
  enemies: [{unit: zergling, count: 24, at: [27.91, 28.24]}]
  ground: corridor
  limit: 400
  goal: [4.47, 4.33]
6h_vs_8z:
  allies: [{unit: hydralisk, count: 6, at: [14.6, 9.49]}]
  enemies: [{unit: zealot, count: 8, at: [14.41, 16.76]}]
  ground: pit
  limit: 150
2s_vs_1sc:
  allies: [{unit: stalker, at: [11.121, 10.338]}, {unit: stalker, at: [16.976, 10.366]}]
  enemies: [{unit: spinecrawler, at: [13.92, 20.04]}]
  ground: pen
  limit: 300
  bot: guard
so_many_baneling:
  allies: [{unit: zealot, count: 7, at: [11.469, 12.023]}]
  enemies: [{unit: baneling, count: 32, at: [27.91, 28.24]}]
  ground: steps
  limit: 100
  goal: [4.47, 4.33]
bane_vs_bane:
  allies: [{unit: zergling, count: 20, at: [16, 11]}, {unit: baneling, count: 4, at: [16, 8]}]
  enemies: [{unit: zergling, count: 20, at: [16, 21]}, {unit: baneling, count: 4, at: [16, 24]}]
  ground: octagon
  limit: 200
  goal: [16, 8]
2c_vs_64zg:
  allies: [{unit: colossus, count: 2, at: [16, 16]}]
  enemies: [{unit: zergling, count: 64, at: [16, 9]}]
  ground: plateau
  limit: 400
  bot: hunt
