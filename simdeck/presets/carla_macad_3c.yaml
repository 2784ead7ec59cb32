# macad-gym's HomoNcomIndePOIntrxMASS3CTWN3-v0: three cars at a junction of Town03. Needs CARLA or maps_dir.
env:
  type: carla_multi
  scenarios: SSUI3C_TOWN3
  width: 168
  height: 168
  reward: driving  # macad-gym's is corl2017, under which a crash costs next to nothing.
wrappers:
  - scale: {low: -1, high: 1}
