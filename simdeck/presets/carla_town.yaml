# One car on random routes through traffic, seen from above and as a state vector. No download.
env:
  type: carla_multi
  engine: native
  routes: random
  default_vehicles: 10
  default_pedestrians: 10
  sensors:
    birds_eye: {type: birds_eye}
    state: {type: state}
  discrete_actions: false
  fixed_delta_seconds: 0.1
  reward: driving
  end_on_off_road: true
  end_on_off_route: true
  end_on_blocked: true
  blocked_s: 90
