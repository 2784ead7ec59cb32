# macad-gym's HeteNcomIndePOIntrxMATLS1B2C1PTWN3-v0: a pedestrian in Town03's traffic. Needs CARLA or maps_dir.
env:
  type: carla_multi
  scenarios: SUI1B2C1P_TOWN3
  width: 168
  height: 168
  planner: false
  reward: driving  # macad-gym's is corl2017, under which a crash costs next to nothing.
  max_steps: 400  # Its 200 are too few to walk the 18 m.
  actors:
    car1: {driver: autopilot}
    car2: {driver: autopilot}
    bike1: {driver: autopilot}
wrappers:
  - scale: {low: -1, high: 1}
