# Three cars cross a junction with traffic lights, on the CPU stand-in for CARLA. No download.
env:
  type: carla_multi
  engine: standin
  scenarios: DEMO_JUNCTION
  reward: driving
