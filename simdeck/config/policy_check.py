"""Validates `run.policy` and its options against the registry and the env's own policies."""

from pathlib import Path

from simdeck.config.model import Spec, is_import_path
from simdeck.config.problems import Problems
from simdeck.config.run import RunOptions
from simdeck.config.tree import Node
from simdeck.errors import did_you_mean
from simdeck.registry import ENV_REGISTRY, POLICY_REGISTRY


def check_policy(root: Node, env: Spec, problems: Problems) -> None:
    """Add to `problems` what is wrong with the config's policy. No policy is built."""
    run = root.child("run") or root.holding({})
    node = run.child("policy") or run.holding("random")
    named = Problems().validate(RunOptions, run.holding({"policy": node}))
    options = run.child("policy_options")
    options = options if options and isinstance(options.value, dict) else node.holding({})
    own = ENV_REGISTRY.record(env.type).policies if env.type in ENV_REGISTRY else {}
    if named is None or (policy := named.policy) in own:
        return
    if policy in POLICY_REGISTRY:
        with problems.at(node, ("run", "policy")):
            if declared := POLICY_REGISTRY.record(policy).options:
                problems.validate(declared, options, ("run", "policy_options"))
    elif "/" in policy and ":" not in policy:
        if not Path(policy).exists():
            problems.add(node, ("run", "policy"), f"{policy} is not a training run's folder")
    elif not is_import_path(policy):
        names = [*POLICY_REGISTRY, *own]
        hint = did_you_mean(policy, names) or f"; choose from {', '.join(names)}, or give an import path"
        problems.add(node, ("run", "policy"), f"unknown policy {policy!r}{hint}")
