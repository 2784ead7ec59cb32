"""StarCraft II: DI-star's features, envs around them, SMAC's battles, and replays as datasets."""

from simdeck.lazy import lazy_exports

# Loaded on first use: looking up the registry must not import numba, protobuf or torch.
_MODULES = {
    "SC2Env": "env",
    "SC2MultiEnv": "env",
    "SmacEnv": "smac.env",
    "make_action": "actions",
    "Measurements": "rewards",
    "DiscreteArmy": "discrete",
    "Features": "features.transformer",
    "FeatureOptions": "features.options",
    "MalformedObservationError": "features.wire",
    "UnknownIdWarning": "features.ids",
    "compute_battle_score": "features.transformer",
    "fake_model_output": "features.fake_data",
    "fake_step_data": "features.fake_data",
    "ACTIONS": "features.tables",
    "ACTION_INFO": "features.schema",
    "ENTITY_INFO": "features.schema",
    "SCALAR_INFO": "features.schema",
    "SPATIAL_INFO": "features.schema",
    "VALUE_FEATURE": "features.schema",
    "ReplayDataset": "replays.dataset",
    "ReplaySteps": "replays.steps",
    "write_dataset": "replays.convert",
}
__all__ = sorted(set(_MODULES) - {"ReplayDataset"})  # `import *` should not need torch.
__getattr__, __dir__ = lazy_exports(__name__, _MODULES)
