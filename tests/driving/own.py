"""A user's functions for the driving task and CARLA. The `batched` twins have the same bodies."""

import simdeck

SEEN = []


def reward(previous, current):
    return 100 * (current.route_completion - previous.route_completion) - abs(current.steer)


def cost(previous, current):
    return 1 / (1 + current.cars_distance_m[..., 0]) + previous.throttle


def features(current):
    return [current.heading, current.velocity_x]


def spy(previous, current):
    SEEN.append((previous, current))
    return 0


batched_reward = simdeck.batched(lambda previous, current: reward(previous, current))
batched_cost = simdeck.batched(lambda previous, current: cost(previous, current))
batched_features = simdeck.batched(lambda current: features(current))


def paths(prefix=""):
    return {name: f"{__name__}:{prefix}{name}" for name in ("reward", "cost", "features")}
