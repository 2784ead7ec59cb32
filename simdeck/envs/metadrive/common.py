"""What the registry records of the MetaDrive envs share."""

from simdeck.registry import Engine, Requirements

METADRIVE_ENGINE = Engine(
    name="metadrive",
    requires=Requirements(
        modules=("metadrive",),
        packages=("metadrive-simulator==0.4.3",),
        python=">=3.11,<3.12",
        extra="metadrive",
    ),
    envs_per_process=1,
)
MEASURES = {
    "success": "arrive_dest",
    "crash": "crash",
    "out_of_road": "out_of_road",
    "cost": "total_cost",
    "distance_m": "distance_m",
}
