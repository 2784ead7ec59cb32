"""Validates `run.policy` and its options against the registry and the env's own policies."""

from collections.abc import Collection
from pathlib import Path

from simdeck.config.model import Spec, is_import_path
from simdeck.config.problems import Problems
from simdeck.config.run import RunOptions
from simdeck.config.tree import Node
from simdeck.errors import did_you_mean
from simdeck.registry import ENV_REGISTRY, POLICY_REGISTRY
from simdeck.registry.option_errors import Key


def check_policy(root: Node, env: Spec, problems: Problems) -> None:
    """Add to `problems` what is wrong with the config's policies. No policy is built."""
    run = root.child("run") or root.holding({})
    policy = run.child("policy") or run.holding("random")
    options = run.child("policy_options")
    own = ENV_REGISTRY.record(env.type).policies if env.type in ENV_REGISTRY else {}
    if not isinstance(policy.value, dict):
        _check_one(policy, options, (), own, problems)
        return
    for agent, name in policy.value.items():
        _check_one(
            name, options and (options.child(agent) or options.child(str(agent))), (agent,), own, problems
        )


def unknown_policy(name: str, own: Collection[str]) -> str | None:
    """Why a name stands for no policy, or None if it may. `own` names the env's own policies."""
    if name in own or name in POLICY_REGISTRY:
        return None
    if "/" in name and ":" not in name:
        return None if Path(name).exists() else f"{name} is not a training run's folder"
    if is_import_path(name):
        return None
    names = [*POLICY_REGISTRY, *own]
    hint = did_you_mean(name, names) or f"; choose from {', '.join(names)}, or give an import path"
    return f"unknown policy {name!r}{hint}"


def _check_one(
    node: Node, options: Node | None, agent: Key, own: Collection[str], problems: Problems
) -> None:
    named = Problems().validate(RunOptions, node.holding({"policy": node}))
    if named is None or not isinstance(name := named.policy, str):
        return  # The validation of the whole section reports it.
    key = ("run", "policy", *agent)
    if problem := unknown_policy(name, own):
        problems.add(node, key, problem)
    elif name not in own and name in POLICY_REGISTRY:
        given = options if options and isinstance(options.value, dict) else node.holding({})
        with problems.at(node, key):
            if declared := POLICY_REGISTRY.record(name).options:
                problems.validate(declared, given, ("run", "policy_options", *agent))
