"""`valfw suite`: an operator's generated suite, to edit."""

import click

from valfw.cli.project import options, planning, project_settings
from valfw.errors import BadRow, SpecError, UsageError, suggest
from valfw.suites.writer import suite_text


@click.command()
@click.argument("name")
@options("backend", "seed")
def suite(name: str, **given: tuple[str, ...]) -> None:
    """Print the suite that an operator gets when none is written for it."""
    with planning(project_settings(**given)) as plan:
        if name not in plan.catalog.operators:
            raise UsageError(f"unknown operator {name!r}{suggest(name, plan.catalog.operators)}")
        try:
            click.echo(suite_text(name, plan.generated(name)), nl=False)
        except BadRow as error:
            raise SpecError(None, f"no suite can be generated for {name}: {error}") from None
