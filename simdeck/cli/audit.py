"""`audit`: look at someone else's config without running it."""

import sys

import typer

from simdeck.cli.common import ConfigArgument, OverridesArgument, print_table
from simdeck.config import audit as auditing
from simdeck.config import write_yaml
from simdeck.config.load import merged
from simdeck.config.overrides import apply_overrides
from simdeck.registry.option_errors import dotted


def audit(config: ConfigArgument, overrides: OverridesArgument = None) -> None:
    """Print a merged config and list what it would run, without running any of it."""
    tree = apply_overrides(merged(config)[0], overrides)
    write_yaml(tree.data(), sys.stdout)
    rows = [
        (dotted(each.key), ascii(str(each.node.value)), each.effect, str(each.node.origin))
        for each in auditing.audit(tree)
    ]
    typer.echo("" if rows else "\nIt runs nothing but simdeck and the plugins that are installed.")
    if rows:
        print_table(("key", "value", "effect", "written at"), rows)
