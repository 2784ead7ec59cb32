"""What the registry records of the MetaDrive envs share."""

from simdeck.registry import Engine, Measure, Requirements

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
    "success": Measure("arrive_dest", share=True),
    "crash": Measure("crash", share=True, over="any"),
    "out_of_road": Measure("out_of_road", share=True, over="any"),
    "cost": Measure("total_cost"),
    "distance_m": Measure("distance_m"),
    "hazards_met": Measure("hazards_met"),
}
