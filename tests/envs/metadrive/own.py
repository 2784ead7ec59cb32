"""A user's functions. Each works on one car's numbers, and its `batched` twin on arrays."""

import numpy as np

import simdeck

SEEN = []


def reward(previous, current):
    return current.distance_m - previous.distance_m - 0.1 * abs(current.lateral_m) - 5 * current.crash


def cost(previous, current):
    return 1 / (1 + current.cars_distance_m[..., 0]) + 0.01 * previous.speed_kmh


def features(current):
    return [current.route_completion, current.x, current.cars_ahead_m_s[..., 0]]


batched_reward = simdeck.batched(lambda previous, current: reward(previous, current))
batched_cost = simdeck.batched(lambda previous, current: cost(previous, current))
batched_features = simdeck.batched(lambda current: features(current))


def spy(previous, current):
    SEEN.append((previous, current))
    return 0


@simdeck.batched
def one_number(previous, current):
    return 1.0


@simdeck.batched
def not_a_number(previous, current):
    return current.speed_kmh * np.nan


def raising(previous, current):
    return current.speed


def paths(prefix=""):
    return {name: f"{__name__}:{prefix}{name}" for name in ("reward", "cost", "features")}
