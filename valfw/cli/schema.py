"""`valfw schema`."""

import click

from valfw.suites.schema import schema_text


@click.command()
def schema() -> None:
    """Print the JSON Schema of suites and datasets, for editors."""
    click.echo(schema_text(), nl=False)
