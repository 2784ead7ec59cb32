"""The vehicles and walkers of `native` and the stand-in. The ids are CARLA's; the sizes are round figures."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from simdeck.driving.physics.carla_car import Handling
from simdeck.errors import ConfigError, did_you_mean

if TYPE_CHECKING:
    from simdeck.envs.carla.actor_options import ActorSpec


class Model(NamedTuple):
    """One kind of vehicle or walker."""

    base_type: str
    extent: tuple[float, float, float]
    """Its half length, width and height."""
    handling: Handling = Handling()


_LEAST_M = 0.15
_LINCOLN = Handling(
    new_in_neutral_s=0.5,
    pull_m_s2=7.67,
    pull_per_gear=0.83,
    engine_braking_per_s=0.86,
    engine_braking_per_gear=0.58,
    brakes_m_s2=11.7,
)
MODELS = {
    "vehicle.tesla.model3": Model("car", (2.4, 1.05, 0.75)),
    "vehicle.audi.a2": Model("car", (1.85, 0.9, 0.77)),
    "vehicle.audi.tt": Model("car", (2.1, 1.0, 0.7)),
    "vehicle.lincoln.mkz_2017": Model("car", (2.45, 1.05, 0.75), _LINCOLN),
    "vehicle.mini.cooper_s": Model("car", (1.9, 0.95, 0.74)),
    "vehicle.nissan.patrol": Model("car", (2.3, 0.95, 0.92), Handling(new_in_neutral_s=0.7)),
    "vehicle.toyota.prius": Model("car", (2.25, 1.0, 0.76)),
    "vehicle.bh.crossbike": Model("bicycle", (0.75, 0.4, 0.8)),
    "vehicle.diamondback.century": Model("bicycle", (0.82, 0.3, 0.8)),
    "vehicle.gazelle.omafiets": Model("bicycle", (0.92, 0.33, 0.88)),
    "vehicle.yamaha.yzf": Model("motorcycle", (1.1, 0.43, 0.8)),
    "vehicle.kawasaki.ninja": Model("motorcycle", (1.02, 0.4, 0.76)),
    "vehicle.carlamotors.carlacola": Model("truck", (2.6, 1.3, 1.25)),
    **{f"walker.pedestrian.{number:04}": Model("walker", (0.19, 0.19, 0.93)) for number in range(1, 5)},
}
# Ordinary cars only: lorries and buses do not make the tighter corners.
BACKGROUND_CARS = tuple(name for name, model in MODELS.items() if model.base_type == "car")
USUAL_BLUEPRINTS = {
    "vehicle_4W": "vehicle.tesla.model3",
    "vehicle_2W": "vehicle.bh.crossbike",
    "pedestrian": "walker.pedestrian.0001",
}


def draw_blueprint(spec: "ActorSpec", matches: Sequence[str], known: Iterable[str], seed: int) -> str:
    """An actor's blueprint in one episode, from those that match its pattern among those that are known."""
    if not matches:
        hint = did_you_mean(str(spec.blueprint), list(known))
        raise ConfigError(f"{spec.name}: this engine has no blueprint {spec.blueprint}{hint}")
    name = matches[0]
    if len(matches) > 1:
        name = sorted(matches)[np.random.default_rng([seed, *spec.name.encode()]).integers(len(matches))]
    family = USUAL_BLUEPRINTS[spec.type].partition(".")[0]
    if not name.startswith(family):
        raise ConfigError(f"{spec.name} is a {spec.type}, and the blueprint {name} is not a {family}")
    return name


def set_extent(user: Any, extent: Sequence[float]) -> None:
    """Give a road user a half length, width and height. CARLA gives some two-wheelers no width."""
    user["half_length_m"], user["half_width_m"] = max(extent[0], _LEAST_M), max(extent[1], _LEAST_M)
    user["height_m"] = 2 * extent[2]
