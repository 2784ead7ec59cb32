# MAPPO and QMIX on SMACv2's 15 tasks, for 2 million steps, on the native engine.
train: true
configs:
  protoss_5_vs_5: {extends: smacv2_protoss, env: {capability_config: {n_units: 5, n_enemies: 5}}}
  protoss_10_vs_10: {extends: smacv2_protoss, env: {capability_config: {n_units: 10, n_enemies: 10}}}
  protoss_20_vs_20: {extends: smacv2_protoss, env: {capability_config: {n_units: 20, n_enemies: 20}}}
  protoss_10_vs_11: {extends: smacv2_protoss, env: {capability_config: {n_units: 10, n_enemies: 11}}}
  protoss_20_vs_23: {extends: smacv2_protoss, env: {capability_config: {n_units: 20, n_enemies: 23}}}
  terran_5_vs_5: {extends: smacv2_terran, env: {capability_config: {n_units: 5, n_enemies: 5}}}
  terran_10_vs_10: {extends: smacv2_terran, env: {capability_config: {n_units: 10, n_enemies: 10}}}
  terran_20_vs_20: {extends: smacv2_terran, env: {capability_config: {n_units: 20, n_enemies: 20}}}
  terran_10_vs_11: {extends: smacv2_terran, env: {capability_config: {n_units: 10, n_enemies: 11}}}
  terran_20_vs_23: {extends: smacv2_terran, env: {capability_config: {n_units: 20, n_enemies: 23}}}
  zerg_5_vs_5: {extends: smacv2_zerg, env: {capability_config: {n_units: 5, n_enemies: 5}}}
  zerg_10_vs_10: {extends: smacv2_zerg, env: {capability_config: {n_units: 10, n_enemies: 10}}}
  zerg_20_vs_20: {extends: smacv2_zerg, env: {capability_config: {n_units: 20, n_enemies: 20}}}
  zerg_10_vs_11: {extends: smacv2_zerg, env: {capability_config: {n_units: 10, n_enemies: 11}}}
  zerg_20_vs_23: {extends: smacv2_zerg, env: {capability_config: {n_units: 20, n_enemies: 23}}}
matrix:
  train.algorithm: [mappo, qmix]
policies: [scripted]
seeds: [0, 1, 2]
episodes: 100
