# MAPPO and QMIX on the 14 maps of SMAC's paper, for its 2 million steps, on the native engine.
train: true
configs:
  2s_vs_1sc: {extends: smac_3m, env: {map: 2s_vs_1sc}}
  2s3z: {extends: smac_3m, env: {map: 2s3z}}
  3s5z: {extends: smac_3m, env: {map: 3s5z}}
  1c3s5z: {extends: smac_3m, env: {map: 1c3s5z}}
  10m_vs_11m: {extends: smac_3m, env: {map: 10m_vs_11m}}
  2c_vs_64zg: {extends: smac_3m, env: {map: 2c_vs_64zg}}
  bane_vs_bane: {extends: smac_3m, env: {map: bane_vs_bane}}
  5m_vs_6m: {extends: smac_3m, env: {map: 5m_vs_6m}}
  3s_vs_5z: {extends: smac_3m, env: {map: 3s_vs_5z}}
  3s5z_vs_3s6z: {extends: smac_3m, env: {map: 3s5z_vs_3s6z}}
  6h_vs_8z: {extends: smac_3m, env: {map: 6h_vs_8z}}
  27m_vs_30m: {extends: smac_3m, env: {map: 27m_vs_30m}}
  MMM2: {extends: smac_3m, env: {map: MMM2}}
  corridor: {extends: smac_3m, env: {map: corridor}}
overrides: [train.steps=2_000_000]
matrix:
  train.algorithm: [mappo, qmix]
policies: [scripted]
seeds: [0, 1, 2]
episodes: 100
