"""Names for envs, wrappers, policies and learners, and what each declares about itself."""

from simdeck.core.measures import Measure
from simdeck.registry.imports import import_object
from simdeck.registry.learners import LEARNER_REGISTRY, Algorithm, LearnerRecord
from simdeck.registry.options import RUNS_CODE, EnvOptions, FilePath, ImportPath, Options
from simdeck.registry.records import Engine, EnvRecord, Record, Requirements
from simdeck.registry.registry import Registry

ENV_REGISTRY = Registry(
    "env", EnvRecord, builtin="simdeck.registry.backends:declared_by_backends", plugins="simdeck.envs"
)
WRAPPER_REGISTRY = Registry(
    "wrapper", Record, builtin="simdeck.wrappers.builtin:records", plugins="simdeck.wrappers"
)
POLICY_REGISTRY = Registry("policy", Record, builtin="simdeck.policies:records", plugins="simdeck.policies")

__all__ = [
    "ENV_REGISTRY",
    "LEARNER_REGISTRY",
    "POLICY_REGISTRY",
    "RUNS_CODE",
    "WRAPPER_REGISTRY",
    "Algorithm",
    "Engine",
    "EnvOptions",
    "EnvRecord",
    "FilePath",
    "ImportPath",
    "LearnerRecord",
    "Measure",
    "Options",
    "Record",
    "Registry",
    "Requirements",
    "import_object",
]
