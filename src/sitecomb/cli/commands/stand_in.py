"""`sitecomb as TOOL`."""

import click


@click.group("as")
def as_command() -> None:
    """Accept another crawler's command line."""
