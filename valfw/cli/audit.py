"""`valfw audit`: would my suite notice?"""

import click

from valfw.audit.cases import Suites
from valfw.audit.text import lines
from valfw.audit.verdicts import audit_operator
from valfw.cli.project import options, project_settings, without_kernels
from valfw.report.formatting import count

_NOTHING_RAN = 5


@click.command()
@click.argument("suites", metavar="[SUITE]...", nargs=-1)
@options("backend", "mode", "seed")
def audit(suites: tuple[str, ...], **given: tuple[str, ...]) -> int:
    """Plant faults in a right kernel, and show which of them the suites would miss.

    Backends are loaded only for the operators that they define. Exits with 1 if there is a gap.
    """
    project = Suites(without_kernels(project_settings(suites, **given)))
    found, gaps = project.read(suites), 0
    if not found:
        click.echo(f"no test runs in mode {project.settings.mode}", err=True)
        return _NOTHING_RAN
    for operator, tests in found.items():
        result = audit_operator(project, operator, tests)
        gaps += result.count("GAP")
        click.echo("\n".join(lines(result)) + "\n")
    total = count(gaps, "gap") if gaps else "no gap"
    click.echo(f"{total} in {count(len(found), 'operator')}, seed {project.settings.seed}")
    return 1 if gaps else 0
