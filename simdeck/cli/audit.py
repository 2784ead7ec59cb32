"""`audit`: look at someone else's config without running it."""

import sys

import typer

from simdeck.cli.common import ConfigArgument, OverridesArgument
from simdeck.config import audit as auditing
from simdeck.config import write_yaml
from simdeck.config.load import merged
from simdeck.config.overrides import apply_overrides
from simdeck.registry.option_errors import dotted


def audit(config: ConfigArgument, overrides: OverridesArgument = None) -> None:
    """Print a merged config and list what it would run, without running any of it."""
    tree = apply_overrides(merged(config)[0], overrides)
    write_yaml(tree.data(), sys.stdout)
    findings = list(auditing.audit(tree))
    typer.echo(
        "\nWhat it would do:" if findings else "\nIt runs nothing but simdeck and the installed plugins."
    )
    for key, node, effect in findings:
        typer.echo(f"{node.origin}: {dotted(key)}: {str(node.value)!r}: {effect}")
