"""StarCraft II: DI-star's features, envs around them, SMAC's battles, and replays as datasets."""

from lazy_loader import attach as _attach

# Loaded on first use: looking up the registry must not import numba, protobuf or torch.
__getattr__, __dir__, __all__ = _attach(
    __name__,
    submod_attrs={
        "env": ["SC2Env", "SC2MultiEnv"],
        "smac.env": ["SmacEnv", "SmacV2Env"],
        "smac.drop_in": ["StarCraft2Env", "StarCraftCapabilityEnvWrapper"],
        "actions": ["make_action"],
        "rewards": ["Measurements"],
        "discrete": ["DiscreteArmy"],
        "features.transformer": ["Features", "compute_battle_score"],
        "features.options": ["FeatureOptions"],
        "features.wire": ["MalformedObservationError"],
        "features.ids": ["UnknownIdWarning"],
        "features.fake_data": ["fake_model_output", "fake_step_data"],
        "features.tables": ["ACTIONS"],
        "features.schema": ["ACTION_INFO", "ENTITY_INFO", "SCALAR_INFO", "SPATIAL_INFO", "VALUE_FEATURE"],
        "replays.dataset": ["ReplayDataset"],
        "replays.steps": ["ReplaySteps"],
        "replays.convert": ["write_dataset"],
    },
)
__all__.remove("ReplayDataset")  # `import *` should not need torch.
