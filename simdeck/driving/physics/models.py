"""The figures of MetaDrive 0.4.3's five vehicles."""

from typing import NamedTuple

TOP_SPEED_KMH = 80.0  # The engine cuts out above it.


class Model(NamedTuple):
    """The size, weight, wheels and forces of one kind of vehicle."""

    name: str
    """MetaDrive's own."""
    length_m: float
    width_m: float
    height_m: float
    mass_kg: float
    tyre_radius_m: float
    front_axle_m: float
    rear_axle_m: float
    half_track_m: float
    axle_drop_m: float
    tyre_friction: float
    max_steering_deg: float
    engine_force: tuple[float, float]
    brake_force: tuple[float, float]


EGO_MODEL = Model(
    "default", 4.515, 1.852, 1.19, 1100, 0.313, 1.05234, 1.4166, 0.815, 0.2, 0.9, 40, (750, 850), (80, 180)
)
STATIC_MODEL = EGO_MODEL._replace(name="static_default", engine_force=(800, 800), brake_force=(150, 150))
TRAFFIC_MODELS = (
    Model("s", 4.3, 1.7, 1.7, 800, 0.376, 1.385, 1.11, 0.7, 0.2, 0.9, 50, (350, 550), (35, 80)),
    Model("m", 4.6, 1.85, 1.37, 1200, 0.39, 1.285, 1.203, 0.803, 0.2, 0.75, 45, (650, 850), (60, 150)),
    Model("l", 4.87, 2.046, 1.85, 1300, 0.429, 1.5301, 1.218261, 0.75, 0.2, 0.8, 40, (450, 650), (60, 120)),
    Model("xl", 5.74, 2.3, 2.8, 1600, 0.37, 1.726, 1.075, 0.931, 0.3, 0.7, 35, (500, 700), (50, 100)),
)
TRAFFIC_SHARES = (0.2, 0.3, 0.3, 0.2)
MODELS = (*TRAFFIC_MODELS, EGO_MODEL, STATIC_MODEL)
