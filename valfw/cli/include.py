"""`valfw include`."""

import click

from valfw.backends.remote.backend import RemoteBackend


@click.command()
def include() -> None:
    """Print the folder of valfw.h, the header for remote runners: cc -I"$(valfw include)"."""
    click.echo(RemoteBackend.include_dir)
