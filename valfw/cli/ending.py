"""How the commands that run cases without pytest come to their end."""

from contextlib import suppress
from functools import partial

import click

from valfw.engine.repro import Repro
from valfw.engine.session import INVESTIGATING, Session
from valfw.engine.supervisor import Supervisor
from valfw.model.catalog import Catalog
from valfw.settings import Settings


def investigate(session: Session, settings: Settings, catalog: Catalog, rerun: Repro) -> None:
    """The report is saved first, since this may take long."""
    if session.groups:
        session.save()
        click.echo(INVESTIGATING)
        with suppress(KeyboardInterrupt):
            session.investigate(partial(Supervisor, settings.without_saving()), catalog, rerun)
